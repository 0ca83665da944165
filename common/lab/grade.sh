#!/bin/sh
# Usage: grade.sh STAGE [TASK]
# Runs each task's tests, up to the first that fails, and prints the score. It exits with 0 only on
# full marks. `make grade` starts it, and sets BUILD, ARCH and HANDOUT.
set -u
. common/lab/tasks.sh

choose_stage "$1"
if [ -n "${2:-}" ]; then
    tasks=$(echo "$stage_dir/lab/$2"-*)
    [ -d "$tasks" ] || { echo "stage $stage has no task $2" >&2 && exit 2; }
fi
make_scratch
log=$scratch/log

# say LABEL TEXT
say() {
    printf '%s\n' "$2" | fold -s -w 80 |
        awk -v label="$1" '{ sub(/ +$/, ""); printf "     %-14s%s\n", (NR == 1 ? label : ""), $0 }'
}

headline() {
    printf '%s. %-44s %3d/%-3d %s\n' "$(task_number "$task")" "$(field "$task" title)" "$1" "$points" "$2"
}

# Sets $build to the task's build folder, and builds there once. A task that names its switch gets
# a folder of its own, so that going from task to task does not rebuild everything.
build() {
    context=$(field "$task" context)
    build=${BUILD:-build}${context:+/$context}
    options=${context:+CONTEXT=$context }
    options=${options:+${options}BUILD=$build}
    [ "$build" != "$built" ] || return "$build_status"
    built=$build build_status=0
    case ${MAKEFLAGS:-} in
    *-j*) jobs='' ;;
    *) jobs=-j$(nproc) ;;
    esac
    # shellcheck disable=SC2086 # lists of words
    make $jobs test-programs STAGE="$stage" $options >/dev/null || build_status=1
    return "$build_status"
}

# passes TEST. The limits are for code so wrong that it stops the harness, or prints without end.
passes() {
    rm -rf "$scratch/test" && mkdir "$scratch/test"
    (
        ulimit -f 400000
        TEST_GRADING=$scratch/test timeout --foreground -s KILL 120 "$build/stage$stage/tests" "$1"
        exit
    ) >"$log" 2>&1 </dev/null &&
        grep -aq '^stage.: [1-9][0-9]* passed, 0 failed$' "$log" && ! grep -aq 'HANG after' "$log"
}

# Sets $name, $tried and $cause from the first test of the task that fails, if one does.
all_pass() {
    field "$task" test | sed 's/ *| */|/g' >"$scratch/tests"
    [ -s "$scratch/tests" ] || die "$task/task.txt names no test"
    while IFS='|' read -r name tried cause; do
        passes "$name" || return 1
    done <"$scratch/tests"
    return 0
}

what_happened() {
    if grep -aq 'HANG after' "$log"; then
        echo "It hung, and was stopped after $(sed -n 's/.*HANG after //p' "$log")."
    elif grep -aq 'FAIL '"$name" "$log"; then
        sed -n "/FAIL $name/,/^stage.: /p" "$log" | sed '1d; $d; s/^  //' | head -n 20 |
            sed 's/^\([^ ]*\): Received \(signal .*\)/It crashed with \2, some time after \1./
                 s/^\([^ ]*\): Early exit with return value/Some time after \1 it exited with status/'
    elif grep -aq '^stage.: 0 passed, 0 failed' "$log"; then
        echo "There is no test of this name."
    else
        echo "The test program itself ended before it could report."
    fi
}

# What the test and the programs that it started printed: a panic, a crash report, the fiber dump.
what_it_printed() {
    {
        sed "/FAIL $name/,\$d; /HANG after/d; /^stage.: .* passed/d" "$log"
        find "$scratch/test" -name 'output-*' -exec tail -q -n 60 {} +
    } | awk 'NR == 1 { print "     It printed:" }
             NR <= 60 { print "       | " substr($0, 1, 200) }
             NR > 60 { print "       | ..."; exit }'
}

# The task's functions that are still stubs, as "FUNCTION in FILE:LINE".
stubs() {
    own_cuts "$task" | while read -r _ file function _; do
        grep -nF "not_started(\"$function\")" "$file" | sed "s|:.*||; s|^|$function in $file:|"
    done
}

explain_failure() {
    left=$(stubs)
    if [ "$(stubs | wc -l)" -ge "$(own_cuts "$task" | wc -l)" ]; then
        headline 0 'not started'
        say Write: "$left"
        [ -n "$behind" ] || say Hints: "$task/hints.md"
        return
    fi
    headline 0 FAILED
    say Test: "$name"
    say Expected: "$tried"
    say Happened: "$(what_happened)"
    what_it_printed
    say 'Likely cause:' "$cause"
    [ -z "$left" ] || say 'Not written:' "$left"
    [ -z "$behind" ] || say Note: "These tests may need task $behind, so finish that one first."
    say Hints: "$task/hints.md"
    echo "     Run it alone: make test STAGE=$stage ${options:+$options }TEST=$name"
    echo
}

score=0 total=0 behind='' built=''
echo "Building and grading stage $stage"
echo
for task in $tasks; do
    points=$(field "$task" points)
    total=$((total + points))
    if ! build; then
        headline 0 'does not compile: see the errors above'
    elif all_pass; then
        headline "$points" passed
        score=$((score + points))
        continue
    else
        explain_failure
    fi
    behind=${behind:-$(task_number "$task")}
done

echo
echo "Score: $score/$total"
[ -z "$behind" ] || echo "Next: task $behind. Until every task passes, make ends with an error line."
[ -z "$behind" ]
