#!/bin/sh
# Usage: sanitize.sh address|thread|valgrind PROGRAM [ARGUMENT...]
# Runs a program that was built for that tool, and fails if it fails or if the tool reports on any
# process that it starts. A test may ignore a child's output and status, or kill it, so each
# process writes its reports to a file that is read here.
set -u

tool=${1:-}
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
trap 'exit 1' INT TERM

# Some tests overflow a stack on purpose and expect the signal, so the tools leave it alone.
options="log_path=$reports/report:handle_segv=0:allocator_may_return_null=1"

case $tool in
address)
    shift
    slowdown=4
    finding='ERROR: |runtime error: |CHECK failed|fatal error'
    export ASAN_OPTIONS="$options:${ASAN_OPTIONS:-}"
    export UBSAN_OPTIONS="$options:print_stacktrace=1:${UBSAN_OPTIONS:-}"
    ;;
thread)
    shift
    slowdown=8
    finding='ThreadSanitizer'
    # The library closes descriptors by a bare system call, which the tool does not see. It would
    # report a race when another thread opens the next descriptor with the same number.
    printf 'race_top:^%s$\n' socket socketpair accept accept4 pipe pipe2 open dup eventfd \
        epoll_create1 >"$reports/suppressions"
    options=$options:suppressions=$reports/suppressions
    export TSAN_OPTIONS="$options:atexit_sleep_ms=0:die_after_fork=0:${TSAN_OPTIONS:-}"
    ;;
valgrind)
    shift
    slowdown=12
    finding='begin of report|^valgrind: '
    # It follows /bin/sh, through which tests start programs, but not the system's other tools.
    # Without fair scheduling, a thread that spins can keep the one that it waits for off the CPU.
    # Leaks are left to AddressSanitizer: Valgrind's search for them takes seconds a process once
    # there are fiber stacks.
    set -- valgrind --quiet --log-file="$reports/report.%p.%n" \
        --error-markers='begin of report,end of report' \
        --trace-children=yes --trace-children-skip='/usr/*' --fair-sched=yes --vgdb=no \
        --leak-check=no "$@"
    ;;
*)
    echo "usage: $0 address|thread|valgrind PROGRAM [ARGUMENT...]" >&2
    exit 2
    ;;
esac

TEST_INSTRUMENTED=$tool CK_TIMEOUT_MULTIPLIER=${CK_TIMEOUT_MULTIPLIER:-$slowdown} "$@"
status=$?

for report in "$reports"/*; do
    if grep -qsE "$finding" "$report"; then
        cat "$report"
        status=1
    fi
done
exit $status
