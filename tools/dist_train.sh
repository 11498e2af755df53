#!/usr/bin/env bash
# Train on several processes: NCCL on GPUs, gloo on CPUs. For several nodes, see dist_run.sh.
if [ $# -lt 2 ]; then
    echo "Usage: $0 CONFIG NUM_PROCESSES [train.py options]" >&2
    exit 2
fi
exec bash "$(dirname "$0")/dist_run.sh" "$2" train "$1" --launcher pytorch "${@:3}"
