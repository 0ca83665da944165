#!/bin/sh
# Usage: run.sh LIBRARY COMPILER...
# Tests the interleaver on the programs in this folder, built as docs/races.md tells a user to.
set -u

library=$(realpath "$1") here=$(dirname "$0") scratch=$(mktemp -d)
shift
trap 'rm -rf "$scratch"' EXIT
unset RACES_REPLAY TEST_RECEIPT
passed=0 failed=0

# build PROGRAM SOURCE...
# shellcheck disable=SC2086 # a compiler may be a command with arguments
build() {
    program=$scratch/$1
    shift
    only_gcc=-fno-ipa-reference
    ! $compiler --version | grep -q clang || only_gcc=
    mkdir -p "$program.objects"
    for source; do
        $compiler -O1 -gdwarf-4 -fsanitize=thread $only_gcc -w -D_GNU_SOURCE -I"$here/../../check" \
            -c -o "$program.objects/$(basename "$source").o" "$source" || exit 1
    done
    $compiler -no-pie -pthread -o "$program" "$program.objects"/*.o "$library" \
        -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset || exit 1
}

count() {
    if [ -z "$1" ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL with $compiler: $1"
        sed 's/^/    /; 60q' "$scratch/output"
    fi
}

# expect STATUS 'PROGRAM ARGUMENT...' PATTERN...: each pattern must match a line of the output.
expect() {
    wanted=$1 command=$2 problem=''
    shift 2
    # shellcheck disable=SC2086 # the command has arguments
    timeout 100 "$scratch"/$command >"$scratch/output" 2>&1 </dev/null
    status=$?
    [ $status = "$wanted" ] || problem="$command: exit status $status, not $wanted"
    for pattern; do
        grep -qE -e "$pattern" "$scratch/output" || problem="$command: no line matches '$pattern'"
    done
    count "$problem"
}

test_findings() {
    expect 0 'correct --seeds 40' '^races: 26 passed, 0 failed$'
    expect 1 'faults lost_update' '^  assertion: .*faults.c.*x == 1' 'shrunk to [12] choice' \
        '\* is preempted before faults.c:[0-9]+  x = old \+ 1;' '^  > ok forged'
    expect 1 'faults no_lock' '^  data race: ' 'writes it at faults.c:[0-9]+, in add_unlocked'
    expect 1 'faults copy_with_no_lock' '^  data race: ' '^ +memcpy'
    expect 1 'faults no_release' '^  data race: ' '^ +total = 7;'
    expect 1 'faults no_fence' '^  assertion: ' 'keeps in its store buffer .*STORE\(&x' \
        'loads the old value at .*seen\[1\] = x;'
    expect 1 'faults lock_order' '^  deadlock: ' 'thread 1 waits in pthread_mutex_lock for thread 2' \
        'thread 2 waits in pthread_mutex_lock for thread 1'
    expect 1 'faults no_loop_around_a_wait' '^  assertion: ' 'wakes with no signal'
    expect 1 'faults sleep_in_place_of_a_wait' '^  assertion: ' '1 ms passes'
    expect 1 'faults null_pointer' '^  crash: thread 1 got SIGSEGV' 'is running.*in check_then_use'
    expect 1 'faults freed_too_soon' '^  use after free: ' 'thread 1 frees it at .*in free_shared'
    expect 1 'faults exits' '^  early exit: '
    expect 1 mailbox '^  deadlock: ' 'shrunk to 1 choice' 'thread 0 waits in pthread_cond_wait'
}

# These do not depend on the compiler, and some take seconds.
test_the_rest() {
    expect 1 'faults missed_value' '^  livelock: ' 'while \(x != 1\)'
    expect 1 'faults polls_for_ever' '^  livelock: .*timed out'
    expect 1 'faults empty_loop' '^  livelock: thread 0 loops'
    expect 1 'faults unknown_call' '^  unknown wait: thread 1 blocks in select' 'in block_in_select'
    expect 0 'faults skipped' '^SKIP skipped: for a reason' '0 passed, 0 failed, 1 skipped'
    expect 1 'faults no_such_test' '0 passed, 0 failed'
    expect 2 'faults --seeds 0' 'needs a number'
    expect 2 'faults --unknown' '^Usage: '
    expect 0 'arguments --seeds 20 -- --right' '^ok main'
    expect 1 'arguments -- --wrong' '^  assertion: .*arguments.c' "Replay it: .* -- '--wrong'"

    expect 1 'faults no_fence'
    mv "$scratch/output" "$scratch/found"
    expect 1 "faults $(sed -n 's/.*Replay it: [^ ]* //p' "$scratch/found")"
    count "$(cmp -s "$scratch/found" "$scratch/output" || echo 'the replay gave another report')"

    # Seeds 11 to 40 give the same runs when they come first, and the runs differ from each other.
    export FINGERPRINTS="$scratch/all"
    expect 0 'faults --seeds 40 fingerprint'
    export FINGERPRINTS="$scratch/later" PADDING='moves the stack'
    expect 0 'faults --first 11 --seeds 30 fingerprint'
    count "$(tail -n 30 "$scratch/all" | cmp -s - "$scratch/later" || echo 'a seed gave two runs')"
    count "$([ "$(sort -u "$scratch/all" | wc -l)" -ge 25 ] || echo 'the seeds gave few runs')"

    expect 1 "mailbox --dot $scratch/picture.dot"
    if command -v dot >/dev/null; then
        count "$(dot -Tsvg "$scratch/picture.dot" | grep -q 'has_mail = true' || echo 'no picture')"
    fi
    if command -v gdb >/dev/null; then
        expect 0 'faults --gdb no_fence' 'received signal SIGTRAP' '^assertion: .*seen'
    fi
}

first=yes
for compiler; do
    build correct "$here"/correct_*.c "$here/../../check/asserts.c" "$here/../../check/sockets.c"
    build faults "$here/faults.c"
    build mailbox "$here/mailbox.c"
    build arguments "$here/arguments.c"
    test_findings
    [ -z "$first" ] || test_the_rest
    first=''
done
echo "interleaver: $passed passed, $failed failed"
[ $failed = 0 ]
