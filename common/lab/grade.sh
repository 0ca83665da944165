#!/bin/sh
# Usage: grade.sh [--quick|--races] steps|lab STAGE TASK
# Runs each task's tests, up to the first that fails, and prints the score. It exits with 0 only on
# full marks. STAGE and TASK may be empty. Make starts it, and passes its options in the environment.
#
#   --quick   leaves a stage at its first failure, and does not repeat what passed and is unchanged
#   --races   runs only the interleaver's scenarios
#
# grader/steps.sh and grader/lab.sh hold what differs between the two rounds of the course.
set -u
. common/lab/tasks.sh
. common/lab/grader/run.sh
. common/lab/grader/report.sh

mode=''
case $1 in --*) mode=$1 && shift ;; esac
round=$1 stages=$2 only=$3
if [ "$round" = steps ]; then
    . common/lab/grader/steps.sh
else
    . common/lab/grader/lab.sh
fi

for number in "${SEED:-1}" "${SEEDS:-1}" "${FIRST_SEED:-1}"; do
    case $number in
    *[!0-9]* | 0* | ??????????*) usage "SEED, SEEDS and FIRST_SEED are numbers from 1 to 999999999, and '$number' is not" ;;
    esac
done

# Marks are given only when all of a task's tests are run.
partial=${TEST:-}${SEED:-}
[ "$mode" != --races ] || partial=yes

# Writes the task's tests that were asked for to $scratch/tests, and fails if there are none.
choose_tests() {
    task_tests "$task" | while IFS='|' read -r kind name rest; do
        [ "$kind" = race ] || { [ "$mode" != --races ] && [ -z "${SEED:-}" ]; } || continue
        # shellcheck disable=SC2254 # it is a pattern
        case $name in ${TEST:-*}) printf '%s\n' "$kind|$name|$rest" ;; esac
    done >"$scratch/tests"
    [ -s "$scratch/tests" ] && return
    [ -n "$partial" ] || die "$task/task.txt names no test"
    return 1
}

# Sets $kind, $name, $tried, $expected and $version from the first test that fails, if one does.
all_pass() {
    while IFS='|' read -r kind name tried expected schedules; do
        case $kind in
        race) passes races ;;
        plain) passes plain ;;
        test) passes plain && { ! have_asan || passes asan; } ;;
        esac || return 1
    done <"$scratch/tests"
}

# Grades $task, prints the result, and succeeds if it passed.
grade_task() {
    if ! prepare; then
        headline 0 'does not compile: see the errors above'
    elif not_started; then
        headline 0 'not started'
        [ -n "$behind" ] || advise
    elif [ "$mode" = --quick ] && [ -n "$behind_in_stage" ]; then
        headline 0 'not tried'
    elif [ -z "$partial" ] && [ "$mode" = --quick ] && passed_before; then
        headline "$points" passed && return
    elif ! all_pass; then
        forget_pass
        explain_failure
    elif [ -z "$partial" ] && [ -n "$(unwritten)" ]; then
        headline 0 unfinished
        advise
    else
        [ -n "$partial" ] || remember_pass
        headline "$points" passed && return
    fi
    return 1
}

exec 3<&0
make_scratch
choose_scope
score=0 total=0 behind='' graded=''
for stage in $stages; do
    choose_stage "$stage" "$round"
    behind_in_stage='' announced=''
    for task in $tasks; do
        [ "$(task_number "$task")" = "${only:-$(task_number "$task")}" ] || continue
        choose_tests || continue
        [ -n "$announced" ] || printf '%sStage %s\n' "${graded:+
}" "$stage"
        announced=yes graded=yes points=$(field "$task" points)
        total=$((total + points))
        if grade_task; then
            score=$((score + points))
        else
            behind=${behind:-$(label)} behind_in_stage=${behind_in_stage:-$(label)}
        fi
    done
    [ -n "$partial" ] || finish_stage
done

[ -n "$graded" ] || usage "no test matches${TEST:+ TEST=$TEST}"
echo
! grep -qsx no "$scratch/asan" || echo "Note: ${CC:-cc} has no AddressSanitizer that works here, so memory errors were not looked for."
[ -n "$partial" ] || [ "$total" = 0 ] || echo "Score: $score/$total"
[ -z "$behind" ] || echo "Next: $behind. Until everything passes, make ends with an error line."
[ -z "$behind" ]
