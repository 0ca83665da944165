#!/bin/bash
# Usage: run.sh BUILD_FOLDER LIST...
# Each LIST is a stage's tests/faults.sh, which names its programs with the functions below. There
# $build is the build folder, and $scratch a folder for files.
set -uo pipefail

build=$(realpath "$1")
shift
scratch=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}" 2>/dev/null; rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM
ulimit -c 0
export PATH=$build/bin:$PATH

# sweep COMMAND [CLIENT]: see sweep.c. The sweeps run later, several at a time.
sweep() {
    printf '%s\0%s\0' "$1" "${2:-}" >>"$scratch/sweeps"
}

# peer COMMAND...: starts a server that has no faults, for a client to be swept, and sets $port.
peer() {
    local log=$scratch/peer${#servers[@]}
    : >"$log"
    "$@" >"$log" 2>&1 &
    servers+=($!)
    until port=$(grep -m1 -oP '127\.0\.0\.1:\K\d+' "$log") && [[ $port ]]; do
        kill -0 $! || exit 1
        sleep 0.05
    done
}

# First, proof that a sweep can fail.
found=$("$build/faults/sweep" "$build/faults/shim.so" "$scratch" "$build/faults/careless")
for trouble in '(malloc), it leaked' '(open), it leaked' 'it crashed' 'without a message'; do
    if [[ $found != *"$trouble"* ]]; then
        printf '%s\nthe sweep of careless.c did not report: %s\n' "$found" "$trouble"
        exit 1
    fi
done

for list; do
    # shellcheck source=/dev/null
    . "$list"
done

# Much of a run is spent waiting, so there are more of them than cores.
xargs -0 -n2 -P$(($(nproc) * 3)) -a "$scratch/sweeps" \
    "$build/faults/sweep" "$build/faults/shim.so" "$scratch" | sed -u "s|$build/||"
