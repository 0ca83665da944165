#!/bin/sh
# Usage: check.sh STAGE
# Proves the grader in a real handout: the starter builds without warnings and scores 0, solving
# the first K tasks scores exactly those, and each planted bug fails the task that it belongs to.
# shellcheck disable=SC2086 # $tasks is a list, and no name in the project has a space
set -eu
. common/lab/tasks.sh

# The handout is built as a student builds it, less the time that debug information takes.
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD STAGE TASK TEST CONTEXT LINK WERROR
export CFLAGS=-O2

choose_stage "$1"
make_scratch
work=$scratch/handout report=$scratch/report top=$PWD
status=0 bugs=0 started=$(date +%s)

# complain MESSAGE: shows it with the last report, in one piece since stages run side by side.
complain() {
    printf '%s\n' "FAIL stage $stage: $1" "$(sed 's/^/    /' "$report")" >&2
    status=1
}

grade() {
    make -C "$work" grade "$@" >"$report" 2>&1 || true
}

# update FILE TASK...: leaves only these tasks unsolved in the file. Make rebuilds only what changed.
update() {
    starter "$@" >"$scratch/file"
    cmp -s "$scratch/file" "$work/$1" || cp "$scratch/file" "$work/$1"
}

check_starter() {
    points=$(for task in $tasks; do field "$task" points; done | awk '{ sum += $1 } END { print sum }')
    [ "$points" = 100 ] || die "stage $stage: the points add up to $points, not 100"
    common/lab/handout.sh "$stage" "$work" >/dev/null
    make -C "$work" check-docs >"$report" 2>&1 || complain "the handout's pages are broken"
    objects=$(own_cuts $tasks | sed -n 's|^[^ ]* \([^ ]*\)\.[cS] .*|build/clang/obj/\1.o|p')
    make -C "$work" CC="$CLANG" WERROR=1 BUILD=build/clang $objects >"$report" 2>&1 ||
        complain "the starter does not build cleanly with $CLANG"
}

# check_progress UNSOLVED_TASK...
check_progress() {
    for file in $(exercise_files $tasks); do
        update "$file" "$@"
    done
    grade
    expected=$(for task in $tasks; do
        case " $* " in
        *" $task "*) echo 'not started' ;;
        *) echo passed ;;
        esac
    done)
    if [ "$(sed -n 's|^[1-9]\. .* [0-9]*/[0-9]*  *||p' "$report")" != "$expected" ]; then
        complain "with the last $# tasks unsolved, exactly the others should pass"
    elif grep -q 'warning:' "$report"; then
        complain "with the last $# tasks unsolved, there are warnings"
    fi
}

apply() {
    git -C "$work" apply "$@" >"$report" 2>&1
}

# check_bug TASK PATCH
check_bug() {
    bugs=$((bugs + 1))
    apply "$top/$2" || { complain "$2 does not apply" && return; }
    for _ in $(seq "${REPEAT:-1}"); do
        grade TASK="$(task_number "$1")"
        grep -q '^[1-9]\. .* FAILED$' "$report" || { complain "no test catches $2" && break; }
    done
    [ -z "${V:-}" ] || printf '%s\n' "$2" "$(cat "$report")"
    for file in $(exercise_files $tasks); do
        update "$file"
    done
    diff -r "$stage_dir/src" "$work/$stage_dir/src" -x '*~' >"$report" ||
        { complain "$2 changes a file that is no exercise" && exit 1; }
}

check_starter
set -- $tasks
check_progress "$@"
while [ $# -gt 0 ]; do
    shift
    check_progress "$@"
done
for task in $tasks; do
    for bug in "$task"/bugs/*.patch; do
        [ -f "$bug" ] || die "$task has no planted bug"
        check_bug "$task" "$bug"
    done
done
[ "$status" != 0 ] ||
    echo "stage $stage: starter 0, solution 100, $bugs of $bugs bugs caught, $(($(date +%s) - started)) s"
exit "$status"
