#!/bin/sh
# Usage: run.sh FOLDER STAGES [OPTION...]
# Runs the scenarios that match $TEST in FOLDER/stageN/races for each stage, and adds up the counts.
set -u

folder=$1 stages=$2
shift 2

run_all() {
    for stage in $stages; do
        RACES_REPLAY="make check-races STAGE=$stage" "$folder/stage$stage/races" "$@" "${TEST:-*}"
        status=$?
        [ $status -le 1 ] || echo "races: 0 passed, 1 failed (stage $stage has exit status $status)"
    done
}

# gdb needs the terminal.
case " $* " in *' --gdb '*)
    run_all "$@"
    exit 1
    ;;
esac

run_all "$@" | awk '
    /^races: [0-9]+ passed/ { passed += $2; failed += $4; skipped += $6; if (!/status/) next }
    { print; fflush() }
    END {
        if (passed + failed + skipped == 0)
            print "no scenario matches TEST=" ENVIRON["TEST"]
        print "races: " passed + 0 " passed, " failed + 0 " failed" (skipped ? ", " skipped " skipped" : "")
        exit failed || !(passed + skipped)
    }'
