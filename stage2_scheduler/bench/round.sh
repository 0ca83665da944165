#!/bin/sh
# One round of this stage's part of `make bench`.
set -eu
. common/bench/lib.sh

steps() {
    on_first_core "$BUILD/stage2/bench/scheduler"
    "$BUILD/stage2/bench/scheduler" two-workers
    if go_peer go-scheduler stage2_scheduler/bench/peers/scheduler.go; then
        on_first_core "$SCRATCH/go-scheduler"
        "$SCRATCH/go-scheduler" two-workers
    fi
}

in_turns steps
"$BUILD/stage2/bench/cancel"
"$BUILD/stage2/bench/contention"
"$BUILD/stage2/bench/scaling"
[ "$ROUND" != 1 ] || "$BUILD/stage2/bench/million" # it gives the same figure every time
