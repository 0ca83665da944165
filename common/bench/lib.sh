# shellcheck shell=sh
# For each stage's bench/round.sh, which runs every contender once and prints its results as
# WORK/WHO VALUE UNIT. $BUILD is the build folder, and $SCRATCH lasts through all the rounds.

# Says once that a contender is left out: skip NAME WHY
skip() {
    [ -e "$SCRATCH/skipped-$1" ] || echo "skipping $1: $2" >&2
    : >"$SCRATCH/skipped-$1"
    return 1
}

# Succeeds if a program is installed: installed NAME
installed() {
    command -v "$1" >/dev/null || skip "$1" 'it is not installed'
}

# These build $SCRATCH/NAME, once, and succeed if there is one: c_peer NAME ARGUMENT...
c_peer() {
    peer=$1
    shift
    [ -x "$SCRATCH/$peer" ] || $CC -O2 -D_GNU_SOURCE -o "$SCRATCH/$peer" "$@" 2>/dev/null ||
        skip "$peer" 'its library is not installed'
}

# go_peer NAME FILE
go_peer() {
    [ -x "$SCRATCH/$1" ] || { installed go && go build -o "$SCRATCH/$1" "$2"; }
}

# Runs a command that measures each contender for a moment, many times over. The machine's speed can
# change from one second to the next, and two samples compare only if they were taken together.
in_turns() {
    for _ in 1 2 3 4 5 6 7 8; do
        "$@"
    done
}

# What is measured runs on the first core, and what loads it on the second.
on_first_core() {
    taskset -c 0 "$@"
}
