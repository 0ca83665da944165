# shellcheck shell=sh disable=SC2154,SC2034 # the files of the grader share their variables
# Says what was tried, expected and seen. It names a cause only when a tool has found one.

# say LABEL TEXT [WIDTH]: prints nothing if there is no text.
say() {
    [ -z "$2" ] || printf '%s\n' "$2" | fold -s -w "${3:-84}" |
        awk -v label="$1" '{ sub(/ +$/, ""); printf "     %-11s%s\n", (NR == 1 ? label : ""), $0 }'
}

# quote TITLE LINES: prints so many lines of its input, if there is any.
quote() {
    awk -v title="$1" -v most="$2" 'NR == 1 { print "     " title }
        NR <= most { print "       | " substr($0, 1, 200) }
        NR == most + 1 { print "       | ..." }'
}

# headline MARKS RESULT
headline() {
    if [ -n "$partial" ]; then
        printf '%s %-56s %s\n' "$(heading)" "$(field "$task" title)" "$2"
    else
        printf '%s %-48s %3d/%-3d %s\n' "$(heading)" "$(field "$task" title)" "$1" "$points" "$2"
    fi
}

logged() {
    grep -aqE "$1" "$scratch/log"
}

# The CPU time of the last test, which tells a loop from a wait.
cpu_seconds() {
    awk -F '[ms ]+' 'NR == 2 { printf "%.1f", ($1 + $3) * 60 + $2 + $4 }' "$scratch/times"
}

what_was_seen() {
    stub=$(what_it_printed | sed -n 's/^weft: \(.*\) is not written yet$/\1/p' | head -n 1)
    if [ -n "$stub" ]; then
        echo "It called $stub, which is not written yet."
    elif [ -n "$(sanitizer_report)" ]; then
        echo "It passed in the plain build, but the sanitizer found an error."
    elif logged 'HANG after'; then
        echo "It hung, and was stopped after $(sed -n 's/.*HANG after //p' "$scratch/log" | head -n 1)." \
            "The test's process had used $(cpu_seconds) s of CPU time."
    elif logged "^FAIL $name"; then
        sed -n "/^FAIL $name/,/^stage.: /p" "$scratch/log" | sed '1d; $d; s/^  //' | head -n 20 |
            sed 's/^\([^ ]*\): Received \(signal .*\)/It crashed with \2, some time after \1./
                 s/^\([^ ]*\): Early exit with return value/Some time after \1 it exited with status/'
    elif logged "^SKIP $name"; then
        echo "It was skipped, which is no pass: $(sed -n "s/^SKIP $name: //p" "$scratch/log")"
    elif logged '^stage.: 0 passed, 0 failed'; then
        echo "There is no test of this name."
    else
        echo "The program ended before the test had reached its end."
    fi
}

# What the test and the programs that it started printed: a panic, a crash report, the fiber dump.
what_it_printed() {
    sed "/^FAIL $name/,\$d; /HANG after/d; /^stage.: .* passed/d; /^SKIP /d" "$scratch/log"
    find "$scratch/test" -name 'output-*' -exec tail -q -n 60 {} +
}

explain_sanitizer_report() {
    sanitizer_report | sed "s/^==[0-9]*==//; s/ 0x[0-9a-f]* in / /; s/ (\{0,1\}\(at \)\{0,1\}pc 0x.*//" |
        sed "s|$PWD/||" >"$scratch/findings"
    [ -s "$scratch/findings" ] || return 0
    case $(cat "$scratch/findings") in
    *stack-overflow*) say Cause: 'A stack ran out, or the stack pointer is wrong: the address of the fault is next to it.' ;;
    *'zero page'*) say Cause: 'A NULL pointer was used: the address of the fault is close to 0.' ;;
    *use-after-free*) say Cause: 'Memory was used after it had been freed.' ;;
    *double-free*) say Cause: 'Memory was freed twice.' ;;
    *buffer-overflow* | *'out of bounds'*) say Cause: 'An access went past the end or the start of an array or an allocation.' ;;
    esac
    quote "AddressSanitizer's report:" 24 <"$scratch/findings"
}

explain_test() {
    say Seen: "$(what_was_seen)"
    what_it_printed | quote 'It printed:' 60
    # A crash alone says little. The same crash under the sanitizer says where, and often why.
    if [ "$version" = plain ] && logged ': Received signal (4|6|7|11) ' && have_asan; then
        catch_faults=1
        passes asan 2>/dev/null
        catch_faults=0
    fi
    explain_sanitizer_report
    say Again: "$(rerun_command)" 1000
}

# The interleaver writes its own report, which ends with the command that replays the schedule.
explain_race() {
    if logged "^FAIL $name"; then
        sed -n "/^FAIL $name/,/^races: /p" "$scratch/log" | sed '1d; /^races: /d' >"$scratch/findings"
        say Seen: "$(sed -n '1s/^ *//p' "$scratch/findings")"
        sed '1d; s/^./   &/' "$scratch/findings"
    else
        say Seen: "$(what_was_seen)"
        quote 'It printed:' 20 <"$scratch/log"
    fi
}

explain_failure() {
    if [ "$version" = unbuilt ]; then
        headline 0 'does not compile: see the errors above'
        return
    fi
    headline 0 FAILED
    case $version in
    plain) say Test: "$name" ;;
    asan) say Test: "$name, under AddressSanitizer" ;;
    races) say Test: "$name, under the interleaver" ;;
    esac
    if [ -n "$expected" ]; then
        say Tried: "$tried"
        say Expected: "$expected"
    else
        say Expected: "$tried"
    fi
    if [ "$version" = races ]; then explain_race; else explain_test; fi
    [ -z "$behind" ] || say Note: "These tests may need $behind, so finish that one first."
    advise
    echo
}
