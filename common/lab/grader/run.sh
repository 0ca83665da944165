# shellcheck shell=sh disable=SC2154,SC2034 # the files of the grader share their variables
# Runs one test, in one of three versions of the program: plain, asan or races.

# build TARGET_OR_OPTION...: the compiler's messages are shown, and make's own are not.
build() {
    case ${MAKEFLAGS:-} in
    *-j*) ;;
    *) set -- -j"$(nproc)" "$@" ;;
    esac
    make "$@" >/dev/null 2>"$scratch/errors" </dev/null
    set -- $?
    grep -avE '^make(\[[0-9]+\])?: \*\*\* (\[|Waiting)' "$scratch/errors" >&2
    return "$1"
}

# build_once TARGET [MORE...]: a build that failed is not tried again, so its errors are shown once.
build_once() {
    grep -qsxF "$1" "$scratch/built" && return
    grep -qsxF "$1" "$scratch/unbuilt" && return 1
    if build "$@"; then echo "$1" >>"$scratch/built"; else echo "$1" >>"$scratch/unbuilt" && false; fi
}

# Older sanitizers crash at random on kernels that spread addresses widely, so this turns that off
# where the system allows it.
with_fixed_addresses() {
    if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi
}

have_asan() {
    if [ ! -f "$scratch/asan" ]; then
        echo 'int main(void) { return 0; }' >"$scratch/probe.c"
        if ${CC:-cc} -fsanitize=address,bounds -o "$scratch/probe" "$scratch/probe.c" &&
            ASAN_OPTIONS=detect_leaks=0 with_fixed_addresses timeout 20 "$scratch/probe"; then
            echo yes
        else
            echo no
        fi >"$scratch/asan" 2>/dev/null
    fi
    grep -qx yes "$scratch/asan"
}

# launch SECONDS COMMAND...: leaves the output in $scratch/log and the files of the test in
# $scratch/test. It succeeds only if the harness made the receipt, which it does at a test's end.
# The limits are for code so wrong that it stops the harness, or prints without end.
launch() {
    rm -rf "$scratch/test" && mkdir "$scratch/test"
    receipt=$(mktemp -u "$scratch/test/XXXXXXXXXXXX")
    (
        ulimit -f "${file_limit:-400000}"
        export TEST_GRADING="$scratch/test" TEST_RECEIPT="$receipt"
        if [ "$version" = asan ]; then
            # Leaks are not looked for, because the search cannot see pointers on a fiber's stack.
            # Some tests overflow a stack on purpose and expect the signal.
            options="log_path=$scratch/test/report:allocator_may_return_null=1:handle_segv=${catch_faults:-0}"
            export ASAN_OPTIONS="$options:detect_leaks=0:detect_stack_use_after_return=0"
            export UBSAN_OPTIONS="$options:print_stacktrace=1" TEST_INSTRUMENTED=address
            export CK_TIMEOUT_MULTIPLIER="${CK_TIMEOUT_MULTIPLIER:-3}"
            with_fixed_addresses timeout --foreground -s KILL "$@"
        else
            timeout --foreground -s KILL "$@"
        fi
        status=$?
        times >"$scratch/times"
        exit "$status"
    ) >"$scratch/log" 2>&1 </dev/null 3<&- &&
        [ -d "$receipt" ] && ! grep -aq 'HANG after' "$scratch/log" && [ -z "$(sanitizer_report)" ]
}

# The lines of a sanitizer's report that say what happened and where.
sanitizer_report() {
    [ "$version" = asan ] || return 0
    find "$scratch/test" "$scratch/log" \( -name 'report.*' -o -name 'output-*' -o -name log \) \
        -exec sed -En '/ERROR: AddressSanitizer|==__lsan|: runtime error: /,/^SUMMARY/p' {} + |
        grep -aE 'ERROR: |==__lsan|runtime error|^(READ|WRITE)|Hint: |^ +#[0-4] |is located|by thread .* here'
}

# passes VERSION: runs the test $name.
passes() {
    version=$1
    build_version || { version=unbuilt && return 1; }
    if [ "$version" != races ]; then
        launch 300 "$program" "$name"
        return
    fi
    if [ -n "${SEED:-}" ]; then
        set -- --seed "$SEED" ${DOT:+--dot "$DOT"}
    else
        set -- --first "${FIRST_SEED:-1}" --seeds "${SEEDS:-${schedules:-300}}"
    fi
    RACES_REPLAY="make check-races $(scope_options)"
    export RACES_REPLAY
    if [ -n "${GDB:-}" ]; then # gdb needs the terminal, and the loop over the tests has taken stdin
        "$program" "$@" --gdb "$name" <&3
        exit
    fi
    launch 3600 "$program" "$@" "$name"
}
