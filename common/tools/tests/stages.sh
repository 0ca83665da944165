#!/bin/sh
# Usage: stages.sh [MAKE_OPTION...]
# Builds and tests each stage in a copy of the project that has never held a later one.
set -eu
. common/tools/tests/expect.sh

copy "$scratch" Makefile README.md docs common
for stage in stage[1-9]_*; do
    copy "$scratch" "$stage"
    succeeds make -C "$scratch/$stage" -j"$(nproc)" "$@"
    succeeds make -C "$scratch/$stage" -j"$(nproc)" "$@" test
    echo "$output" | grep '^stage.: '
done
