#!/usr/bin/env bash
# Install, lint, type-check, build the manual and test. Takes pytest's options.
set -euo pipefail
cd "$(dirname "$0")/.."

bash tools/install.sh dev
unset PYTHONDONTWRITEBYTECODE  # or each process that a test starts would compile owcd anew
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/lint-imports

# These two are slow, so they use the moments in which the tests wait.
slow_checks=$(mktemp)
trap 'rm -f "$slow_checks"' EXIT
(nice .venv/bin/mypy && nice .venv/bin/python tools/build_site.py) >"$slow_checks" 2>&1 &
status=0
.venv/bin/python -m pytest --numprocesses 2 --dist loadfile --max-worker-restart 0 "$@" || status=$?
wait $! || status=$?
cat "$slow_checks"
exit "$status"
