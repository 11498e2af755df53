#!/usr/bin/env bash
# Run an owcd command under torchrun. Usage: dist_run.sh NUM_PROCESSES COMMAND [ARGUMENTS]
# For several nodes, set NNODES, NODE_RANK, MASTER_ADDR and PORT on each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

if ! [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    echo "Error: the number of processes must be 1 or more, not '${1:-}'." >&2
    exit 2
fi
python=python
if [ -z "${VIRTUAL_ENV:-}" ] && [ -x "$root/.venv/bin/python" ]; then
    python="$root/.venv/bin/python"
fi
PYTHONPATH="$root${PYTHONPATH:+:$PYTHONPATH}" exec "${PYTHON:-$python}" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" \
    --node_rank="${NODE_RANK:-0}" \
    --master_addr="${MASTER_ADDR:-127.0.0.1}" \
    --master_port="${PORT:-29500}" \
    --nproc_per_node="$1" \
    --module owcd "${@:2}"
