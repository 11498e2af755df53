#!/usr/bin/env bash
# Install, lint, type-check, build the manual and test. Takes pytest's options.
set -euo pipefail
cd "$(dirname "$0")/.."

bash tools/install.sh dev
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/lint-imports
.venv/bin/python tools/build_site.py
exec .venv/bin/python -m pytest --numprocesses 2 --dist loadfile "$@"
