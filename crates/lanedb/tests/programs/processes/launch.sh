#!/bin/sh
# A launcher that lets ranks fail: launch.sh COUNT COMMAND...
export PMI_SIZE=$1
shift
for rank in $(seq 0 $((PMI_SIZE - 1))); do PMI_RANK=$rank "$@" & done
wait
