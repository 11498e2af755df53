#!/usr/bin/env bash
# Train under Slurm, with one process for each GPU. GPUS, GPUS_PER_NODE, CPUS_PER_TASK and
# SRUN_ARGS are read from the environment, as in OpenMMLab's script of this name.
set -euo pipefail
if [ $# -lt 4 ]; then
    echo "Usage: $0 PARTITION JOB_NAME CONFIG WORK_DIR [train.py options]" >&2
    exit 2
fi
root=$(cd "$(dirname "$0")/.." && pwd)
gpus=${GPUS:-8}
gpus_per_node=${GPUS_PER_NODE:-$((gpus < 8 ? gpus : 8))}
read -ra srun_arguments <<<"${SRUN_ARGS:-}"
python=python
if [ -z "${VIRTUAL_ENV:-}" ] && [ -x "$root/.venv/bin/python" ]; then
    python="$root/.venv/bin/python"
fi
exec srun --partition="$1" --job-name="$2" \
    --gres=gpu:"$gpus_per_node" \
    --ntasks="$gpus" \
    --ntasks-per-node="$gpus_per_node" \
    --cpus-per-task="${CPUS_PER_TASK:-5}" \
    --kill-on-bad-exit=1 \
    ${srun_arguments[@]+"${srun_arguments[@]}"} \
    "${PYTHON:-$python}" -u "$root/tools/train.py" "$3" --work-dir "$4" --launcher slurm "${@:5}"
