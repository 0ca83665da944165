#!/bin/sh
# One round of this stage's part of `make bench`.
set -eu
. common/bench/lib.sh

switches() {
    on_first_core "$BUILD/stage1/bench/switch"
    # Linked statically, as Weft's is.
    if c_peer fcontext -Icommon/bench stage1_context/bench/peers/fcontext.c common/bench/*.c \
        -l:libboost_context.a; then
        on_first_core "$SCRATCH/fcontext"
    fi
}

in_turns switches
