#!/usr/bin/env bash
# Score a checkpoint on several processes. For several nodes, see dist_run.sh.
if [ $# -lt 3 ]; then
    echo "Usage: $0 CONFIG CHECKPOINT NUM_PROCESSES [test.py options]" >&2
    exit 2
fi
exec bash "$(dirname "$0")/dist_run.sh" "$3" test "$1" "$2" --launcher pytorch "${@:4}"
