#!/bin/sh
# Usage: explore.sh SEEDS PROGRAM [ARGUMENT...]
# Runs the program with WEFT_SEED=1, 2, 3 and so on. At the first run that fails, or takes more than
# ten seconds, it shows the output and the command that replays it, and exits with status 1.
set -u

case $#:${1:-} in
[01]:* | *:*[!0-9]* | *:) echo "usage: $0 SEEDS PROGRAM [ARGUMENT...]" >&2 && exit 2 ;;
esac
seeds=$1
shift

seed=1
while [ "$seed" -le "$seeds" ]; do
    output=$(WEFT_SEED=$seed timeout 10 "$@" 2>&1 </dev/null)
    status=$?
    if [ $status -ne 0 ]; then
        [ $status -eq 124 ] && how='did not end in ten seconds' || how="failed with status $status"
        printf '%s\n\nSeed %s %s. To replay it:\n    WEFT_SEED=%s %s\n' \
            "$output" "$seed" "$how" "$seed" "$*"
        exit 1
    fi
    seed=$((seed + 1))
done
echo "No failure in $seeds seeds."
