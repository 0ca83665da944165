#!/bin/sh
# Usage: stages.sh [MAKE_OPTION...]
# Builds and tests each stage in a copy of the project that has never held a later one.
set -eu
. common/tools/tests/expect.sh

for path in *; do
    case $path in
    build | stage[1-9]_*) ;;
    *) copy "$scratch" "$path" ;;
    esac
done

for stage in stage[1-9]_*; do
    copy "$scratch" "$stage"
    succeeds make -C "$scratch/$stage" -j"$(nproc)" "$@"
    succeeds make -C "$scratch/$stage" -j"$(nproc)" "$@" test
    echo "$output" | grep '^stage.: '
done
