#!/bin/sh
# Usage: check-steps.sh STAGE
# Proves the grader in a real student's folder: the starter scores 0, the mini passes each step
# without the calls of the later ones, and each planted bug fails the step that it belongs to.
# $STEP, if set, names the one step to check.
# shellcheck disable=SC2086 # $tasks is a list, and no name in the project has a space
set -eu
. common/lab/tasks.sh

mini_lines_max=1800

only=${STEP:-}
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD STAGE STEP MINI TEST SEED
export WERROR=1 LC_ALL=C

choose_stage "$1" steps
make_scratch
work=$scratch/folder report=$scratch/report top=$PWD
status=0 bugs=0 started=$(date +%s)

# complain MESSAGE: shows it with the last report, in one piece since stages run side by side.
complain() {
    printf '%s\n' "FAIL stage $stage: $1" "$(sed 's/^/    /' "$report")" >&2
    status=1
}

grade() {
    make -C "$work" grade "$@" >"$report" 2>&1
}

# calls TASK...
calls() {
    for each; do field "$each" calls; done | xargs -r -n 1
}

check_descriptions() {
    points=$(for task in $tasks; do field "$task" points; done | awk '{ sum += $1 } END { print sum }')
    [ "$points" = 100 ] || die "stage $stage: the points add up to $points, not 100"

    for task in $tasks; do task_tests "$task"; done | cut -d'|' -f2 | sort -u >"$scratch/named"
    find "$stage_dir/tests/steps" -name '*.c' -exec sed -En 's/^[A-Z_]*TEST[A-Z_]*\((\w+).*/\1/p' {} + |
        sort -u | diff - "$scratch/named" >"$report" ||
        complain "the tests (<) and those that the steps name (>) differ"

    calls $tasks | grep '^weft_' | sort >"$scratch/named"
    declared_calls "$stage_dir"/steps/include/weft/*.h | sort | diff - "$scratch/named" >"$report" ||
        complain "the calls in the headers (<) and those that the steps name (>) differ"

    wc -l stage*/mini/* >"$report"
    [ "$(cat stage*/mini/* | wc -l)" -le $mini_lines_max ] ||
        complain "the mini has more than $mini_lines_max lines"
}

check_starter() {
    common/lab/start.sh "$work" >/dev/null
    make -C "$work" "stage$stage" >"$report" 2>&1 || complain "the starter does not build"
    if grade STAGE="$stage" || ! grep -qx 'Score: 0/100' "$report" ||
        grep '^[1-9]\.[1-9] ' "$report" | grep -qv 'not started$'; then
        complain "the starter should score 0, with every step not started"
    fi
}

# The later stages stay empty.
install_mini() {
    for dir in stage[1-"$stage"]_*; do
        rm -r "${work:?}/$dir/mini"
        cp -R "$dir/mini" "$work/$dir"
    done
}

# check_bug PATCH
check_bug() {
    bugs=$((bugs + 1))
    name=$(sed -n '2s/^test: *//p' "$1")
    git -C "$work" apply "$top/$1" >"$report" 2>&1 || { complain "$1 does not apply" && return; }
    for _ in $(seq "${REPEAT:-1}"); do
        grade STEP="$step" TEST="$name" HIDE="$later" || true
        grep -q "^$step .* FAILED$" "$report" || { complain "${name:-the step} misses $1" && break; }
    done
    [ -z "${V:-}" ] || printf '%s\n' "$1" "$(cat "$report")"
    git -C "$work" apply --reverse "$top/$1"
}

check_descriptions
check_starter
install_mini
set -- $tasks
for task; do
    shift
    step=$stage.$(task_number "$task") later=$(calls "$@" | xargs)
    [ "${only:-$step}" = "$step" ] || continue
    if ! grade STEP="$step" HIDE="$later"; then
        complain "the mini fails step $step, with the later steps' calls hidden"
        continue
    fi
    for bug in "$task"/bugs/*.patch; do
        [ -f "$bug" ] || { : >"$report" && complain "$task has no planted bug" && break; }
        check_bug "$bug"
    done
done
if ! make -C "$work" "stage$stage" >"$report" 2>&1 || grep -q LATER "$report"; then
    complain "an example does not build against the mini"
fi
[ "$status" != 0 ] ||
    echo "stage $stage: starter 0, mini full marks, $bugs of $bugs bugs caught, $(($(date +%s) - started)) s"
exit "$status"
