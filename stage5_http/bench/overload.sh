#!/bin/sh
# The overload curves, for round.sh: useful work as the load grows to ten times the capacity.
# Usage: overload.sh http|rpc
set -eu

# curve PROTOCOL HANDLER COMMAND...
curve() {
    protocol=$1 handler=$2
    shift 2
    for times in 0.5 1 2 10; do
        result=$("$@" $times)
        echo "$protocol-overload-handler-$handler/weft-at-${times}x-capacity ${result% *} %"
    done
    echo "$protocol-recovery-after-10x/weft-handler-$handler ${result#* } ms"
}

if [ "$1" = http ]; then
    curve http 10ms "$BUILD/stage5/bench/http_overload" 10
    curve http 1ms "$BUILD/stage5/bench/http_overload" 1
else
    curve rpc waits "$BUILD/stage5/bench/rpc_overload" waits
    curve rpc computes "$BUILD/stage5/bench/rpc_overload" computes
fi
