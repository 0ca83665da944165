#!/bin/sh
# Usage: check.sh BUILD
# Has spin search each model in full. It must hold as written, and fail with any one step removed.
set -eu

command -v spin >/dev/null || { echo 'the models need the spin model checker' >&2; exit 1; }
models=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1/models"
cd "$1/models"

# Prints the number of errors in the model $1, built with the option $2.
errors() {
    spin -D"$2" -a "$1" >spin.log
    cc -O1 -w -DSAFETY -o pan pan.c
    ./pan -m100000 >pan.log
    if grep -q 'depth too small\|out of memory' pan.log; then
        cat pan.log >&2
        exit 1
    fi
    sed -n 's/.*errors: //p' pan.log
}

status=0
for path in "$models"/*.pml; do
    model=$(basename "$path")
    cp "$path" .
    for option in AS_WRITTEN $(grep -o 'WITHOUT_[A-Z][A-Z_]*' "$model" | sort -u); do
        found=$(errors "$model" "$option")
        case $option:$found in
        AS_WRITTEN:0) echo "ok $model holds in all $(awk '/states, stored/ { print $1 }' pan.log) states" ;;
        WITHOUT_*:1) echo "ok $model fails $option" ;;
        *) echo "FAIL $model $option: $found errors" && status=1 ;;
        esac
    done
done
exit $status
