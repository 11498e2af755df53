#!/usr/bin/env bash
# Make .venv in the checkout and install owcd into it. Usage: install.sh [EXTRA]
set -euo pipefail
cd "$(dirname "$0")/.."

extra=${1:-}
stamp=".venv/installed-${extra:-base}"
wanted="$PWD $(cat setup.cfg setup.py | cksum)"
[ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && exit 0

if [ ! -x .venv/bin/pip ]; then
    "${PYTHON:-python3}" -c 'import sys; sys.version_info >= (3, 11) or sys.exit(
        "owcd needs Python 3.11 or newer. Name one with PYTHON=/path/to/python.")'
    "${PYTHON:-python3}" -m venv .venv
fi
echo "Installing into .venv; the first time takes a few minutes." >&2
.venv/bin/python -m pip install --quiet --editable ".${extra:+[$extra]}"
# mmcv-lite asks for opencv-python, which needs libGL and so fails on a bare server.
if ! .venv/bin/python -c 'import cv2' 2>/dev/null; then
    .venv/bin/python -m pip uninstall --quiet --yes opencv-python
    .venv/bin/python -m pip install --quiet --force-reinstall --no-deps opencv-python-headless
fi
echo "$wanted" > "$stamp"
