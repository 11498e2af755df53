#!/usr/bin/env bash
# Install, lint, type-check, build the manual and test. Takes pytest's options.
set -euo pipefail
cd "$(dirname "$0")/.."

bash tools/install.sh dev
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/lint-imports
.venv/bin/python tools/build_site.py
# Many tests start a process, and each would compile owcd anew where Python keeps no bytecode.
.venv/bin/python -m compileall -q owcd
# mypy takes a minute, most of it while the tests leave a core idle.
types=$(mktemp)
trap 'cat "$types"; rm "$types"' EXIT
nice .venv/bin/mypy >"$types" 2>&1 &
.venv/bin/python -m pytest --numprocesses 2 --dist loadfile "$@"
wait $!
