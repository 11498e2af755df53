#!/usr/bin/env bash
# Install, then train TRAILER on the digits that ship with scikit-learn. Takes train.py's options.
set -euo pipefail
cd "$(dirname "$0")/.."

bash tools/install.sh
exec .venv/bin/python tools/train.py configs/trailer/digits.py "$@"
