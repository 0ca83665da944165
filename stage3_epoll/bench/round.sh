#!/bin/sh
# One round of this stage's part of `make bench`.
set -eu
. common/bench/lib.sh

timers() {
    if go_peer go-timers stage3_epoll/bench/peers/timers.go; then
        on_first_core "$SCRATCH/go-timers"
    fi
    on_first_core "$BUILD/stage3/bench/timers"
}

in_turns timers
