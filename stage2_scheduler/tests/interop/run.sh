#!/bin/sh
# Usage: run.sh BUILD
# Tests the gdb script on a live process, stopped as it is about to report a deadlock.
set -u

command -v gdb >/dev/null || { echo 'this test needs gdb, with Python' >&2 && exit 1; }
output=$(gdb -nx -batch -ex 'source stage2_scheduler/src/inspect/weft-gdb.py' \
    -ex 'break report_start' -ex run -ex 'info fibers' -ex 'fiber 2 bt' "$1/stage2/bug_stuck" 2>&1)

for line in '^1 .*parked .*main .*join (fiber 2)' '^2 .*consumer .*channel receive' '^#.* consume ('; do
    if ! printf '%s\n' "$output" | grep -q "$line"; then
        printf '%s\ngdb did not print %s\n' "$output" "$line" >&2
        exit 1
    fi
done
echo 'gdb lists the fibers and walks a parked stack'
