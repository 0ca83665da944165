#!/bin/sh
# Usage: run.sh TEST_PROGRAM...
# Runs each stage's tests from the top folder and adds up their counts. TEST_WRAPPER, if set, is
# a command to run them under.
set -u

log=$(mktemp)
trap 'rm -f "$log"' EXIT

for program; do
    # shellcheck disable=SC2086 # the wrapper is a command with its arguments
    ${TEST_WRAPPER:-} "$program" || echo "$program: exit status $?"
done | tee "$log"

awk '
    /^stage[0-9]: [0-9]+ passed, [0-9]+ failed(, [0-9]+ skipped)?$/ {
        passed += $2; failed += $4; skipped += $6
    }
    /: exit status [0-9]+$/ { broken++ }
    END {
        if (broken && !failed)
            failed = broken
        if (passed + failed + skipped == 0)
            print "no test matches TEST=" ENVIRON["TEST"]
        print passed + 0 " passed, " failed + 0 " failed" (skipped ? ", " skipped " skipped" : "")
        exit failed || !(passed + skipped)
    }' "$log"
