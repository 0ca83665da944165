#!/bin/sh
# Usage: check.sh STAGE...
# Proves the grader in a real handout: the starter builds without warnings and scores 0, each task
# passes while the later ones are stubs, the solution passes the whole suite, and each planted bug
# fails the test that it names.
# shellcheck disable=SC2086 # $tasks is a list, and no name in the project has a space
set -eu
. common/lab/tasks.sh

# Most of the time goes into compiling, so the handout is built without optimisation.
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD STAGE TASK TEST CONTEXT LINK WERROR SEED SEEDS FIRST_SEED
export CFLAGS=-O0 ASAN_CFLAGS=-O0

make_scratch
work=$scratch/handout report=$scratch/report top=$PWD
status=0 files=''

# complain MESSAGE: shows it with the last report.
complain() {
    printf '%s\n' "FAIL stage $stage: $1" "$(sed 's/^/    /' "$report")" >&2
    status=1 complaints=$((complaints + 1))
}

grade() {
    make -C "$work" grade "$@" >"$report" 2>&1
}

# leave_unsolved TASK...: solves the other tasks. Make rebuilds only the files that changed.
leave_unsolved() {
    for file in $files; do
        starter "$file" "$@" >"$scratch/file"
        cmp -s "$scratch/file" "$work/$file" || cp "$scratch/file" "$work/$file"
    done
}

# A handout shares most of its sources with the one before, so it takes over that one's objects. The
# exercise files of both are made newer than those.
make_handout() {
    [ ! -d "$work/build" ] || mv "$work/build" "$scratch"
    rm -rf "$work"
    common/lab/handout.sh "$stage" "$work" >/dev/null
    find "$work" -type f -exec touch -d 2000-01-01 {} +
    [ ! -d "$scratch/build" ] || mv "$scratch/build" "$work"
    earlier_files=$files files=$(exercise_files $tasks)
    (cd "$work" && touch $earlier_files $files)
}

check_starter() {
    points=$(for each in $tasks; do field "$each" points; done | awk '{ sum += $1 } END { print sum }')
    [ "$points" = 100 ] || die "stage $stage: the points add up to $points, not 100"
    make -C "$work" check-docs >"$report" 2>&1 || complain "the handout's pages are broken"
    objects=$(own_cuts $tasks | sed -n 's|^[^ ]* \([^ ]*\)\.[cS] .*|build/clang/obj/\1.o|p')
    make -C "$work" CC="$CLANG" WERROR=1 BUILD=build/clang $objects >"$report" 2>&1 ||
        complain "the starter does not build cleanly with $CLANG"
    if grade || ! grep -qx 'Score: 0/100' "$report" || grep -q 'warning:' "$report" ||
        grep '^[1-9]\. ' "$report" | grep -qv 'not started$'; then
        complain "the starter should score 0 without warnings, with every task not started"
    fi
}

# check_bug PATCH: plants it in the solution of $task, while the later tasks are still stubs.
check_bug() {
    bugs=$((bugs + 1))
    name=$(sed -n '2s/^test: *//p' "$1")
    for file in $(sed -n 's|^+++ b/||p' "$1" | xargs); do
        echo "$files" | grep -qxF "$file" || die "$1 changes $file, which is no exercise file"
    done
    git -C "$work" apply "$top/$1" >"$report" 2>&1 || { complain "$1 does not apply" && return; }
    for _ in $(seq "${REPEAT:-1}"); do
        grade TASK="$(task_number "$task")" TEST="$name" || true
        grep -q '^[1-9]\. .* FAILED$' "$report" || { complain "${name:-the task} misses $1" && break; }
    done
    [ -z "${V:-}" ] || printf '%s\n' "$1" "$(cat "$report")"
    git -C "$work" apply --reverse "$top/$1"
}

# check_tasks TASK...
check_tasks() {
    for task; do
        shift
        leave_unsolved "$@"
        if ! grade TASK="$(task_number "$task")" || grep -q 'warning:' "$report"; then
            complain "$task should pass without warnings, while the later tasks are stubs"
            continue
        fi
        for bug in "$task"/bugs/*.patch; do
            [ -f "$bug" ] || die "$task has no planted bug"
            check_bug "$bug"
        done
    done
}

for number in $(printf '%s\n' "$@" | sort -u); do
    choose_stage "$number"
    complaints=0 bugs=0 started=$(date +%s)
    make_handout
    check_starter
    check_tasks $tasks
    # A few schedules show that the handout can run every scenario. make check-races tries many.
    grade TASK=suite SEEDS=3 || complain "the solution fails the whole suite"
    [ "$complaints" != 0 ] ||
        echo "stage $stage: starter 0, solution 100, $bugs of $bugs bugs caught, $(($(date +%s) - started)) s"
done
exit "$status"
