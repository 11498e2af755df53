#!/usr/bin/env bash
# Make .venv in the checkout and install owcd into it. Usage: install.sh [EXTRA]
exec "${PYTHON:-python3}" "$(dirname "$0")/install.py" "$@"
