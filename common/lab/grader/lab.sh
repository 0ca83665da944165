# shellcheck shell=sh disable=SC2154,SC2034 # the files of the grader share their variables
# The second round: the labs in the library. Make sets BUILD and ARCH.

# What a stage loses when its tasks pass one by one, but the stage as a whole does not.
suite_points=10

choose_scope() {
    choose_stage "$stages"
    [ -z "$only" ] || [ "$only" = suite ] || [ -d "$(echo "$stage_dir/lab/$only"-*)" ] ||
        usage "stage $stage has no task $only"
}

heading() {
    echo "$(task_number "$task")."
}

label() {
    echo "task $(task_number "$task")"
}

scope_options() {
    echo "STAGE=$stage${options:+ $options}"
}

rerun_command() {
    echo "make grade STAGE=$stage TASK=$(task_number "$task") TEST=$name"
}

# A task that names its switch gets a build folder of its own, so that going from task to task does
# not rebuild everything.
prepare() {
    context=$(field "$task" context) version=plain
    build_version
}

# Sets $program to the test program of $version, and builds it. The examples are built only for the
# whole suite, so a task's tests cannot run one.
build_version() {
    folder=${BUILD:-build}${context:+/$context}
    options=${context:+CONTEXT=$context BUILD=$folder}
    set -- ${context:+"CONTEXT=$context"} STAGE="$stage"
    case $version in
    plain)
        program=$folder/stage$stage/tests
        build_once "$program" "$@" BUILD="$folder"
        ;;
    asan) # sanitize.mk says why the library is shared here
        program=$folder/asan/stage$stage/tests
        build_once "$program" "$@" BUILD="$folder/asan" LINK=shared \
            CFLAGS="${ASAN_CFLAGS:--O1 -g} -fno-omit-frame-pointer -fsanitize=address"
        ;;
    races)
        program=$folder/races/stage$stage/races
        build_once "$program" "$@" BUILD="$folder"
        ;;
    esac
}

# The task's functions that are still stubs, as "FUNCTION in FILE:LINE".
unwritten() {
    own_cuts "$task" | while read -r _ file function _; do
        grep -nF "not_started(\"$function\")" "$file" | sed "s|:.*||; s|^|$function in $file:|"
    done
}

not_started() {
    [ "$(unwritten | wc -l)" -ge "$(own_cuts "$task" | wc -l)" ]
}

advise() {
    say 'To write:' "$(unwritten)"
    say Hints: "$task/hints.md"
}

# The labs are always graded in full.
passed_before() { false; }
remember_pass() { :; }
forget_pass() { :; }

# The suite was not written for grading, and a busy machine can fail one of its tests. So each test
# that failed gets a second try. Races are left to the interleaver, which gets none.
second_tries_pass() {
    failures=$(sed -n 's/^FAIL \([A-Za-z0-9_]*\)$/\1/p' "$scratch/log")
    [ -n "$failures" ] && logged '^stage.: [1-9][0-9]* passed' || return 1
    for name in $failures; do
        launch 300 "$program" "$name" || return 1
    done
}

# Some tests of the whole suite may be skipped, because the machine lacks what they need.
suite_passes() {
    context='' version=plain
    file_limit=$(ulimit -f) # some of its tests make huge files with no data in them
    build test-programs STAGE="$stage" || return 1
    for program in "${BUILD:-build}/stage$stage/tests" "${BUILD:-build}/stage$stage/steps"; do
        [ ! -f "$program" ] || launch 1800 "$program" '*' || second_tries_pass || return 1
    done
    [ -n "$(find "$stage_dir/tests" -path '*/races/*.c')" ] || return 0
    name='*' schedules=''
    passes races
}

# A task's tests can use only that task and the earlier ones. The other tests need them all.
finish_stage() {
    [ -z "$behind" ] && [ "${only:-suite}" = suite ] || return 0
    graded=yes
    : >"$scratch/log"
    if suite_passes; then
        printf '   %-56s %s\n' "The stage's whole suite and its races" passed
        return
    fi
    printf '   %-48s %7d %s\n' "The stage's whole suite and its races" "-$suite_points" FAILED
    sed -En '/^FAIL /,$p; 0,/^FAIL /{/HANG after/p}' "$scratch/log" | grep -avE '^(ok |$)' >"$scratch/findings" ||
        echo 'The program ended before the tests had reached their end.' >"$scratch/findings"
    quote Seen: 80 <"$scratch/findings"
    name=$(sed -n 's/^FAIL \([A-Za-z0-9_]*\).*/\1/p' "$scratch/log" | head -n 1)
    [ "$version" = races ] && target=check-races || target='test'
    say Again: "make $target STAGE=$stage TEST='${name:-*}'" 1000
    score=$((score - suite_points)) behind='the whole suite'
}
