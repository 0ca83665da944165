#!/bin/sh
# Usage: schedules.sh BUILD refresh|check
# Runs three faulty examples under the interleaver, and keeps the schedule that fails as a diagram.
# The comment on each line of an example becomes the text of its step. Run from the top folder.
set -eu

build=$1 mode=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# picture EXAMPLE LEFT RIGHT FAILURE: the last three are the titles of the columns and the last box.
picture() {
    diagram=docs/diagrams/schedule-$(echo "${1#raw_}" | tr _ -).dot
    rm -f "$scratch/run.dot"
    "$build/interleaved/$1" --dot "$scratch/run.dot" >"$scratch/report" || true
    [ -f "$scratch/run.dot" ] || { echo "$1: the interleaver found no failure to draw" >&2 && exit 1; }
    awk -v example="$1" -v left="$2" -v right="$3" -v failure="$4" \
        -f common/book/schedules.awk "$scratch/run.dot" >"$scratch/picture.dot"
    if [ "$mode" = refresh ]; then
        cp "$scratch/picture.dot" "$diagram"
    elif ! diff "$diagram" "$scratch/picture.dot" >&2; then
        echo "$diagram: stale; run 'make schedules'" >&2
        exit 1
    fi
}

picture raw_lost_wake_up 'a receiver, on worker 0' 'a sender, on worker 1' \
    'the receiver waits for ever, though its value is there'
picture raw_early_resume 'a fiber that parks, on worker 0' 'worker 1' \
    'two threads on one stack, and one has old registers'
picture raw_two_wakers 'worker 0' 'worker 1' 'the fiber is in the run queues twice'
