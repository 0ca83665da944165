#!/bin/sh
# The RPC overload curve, for round.sh: useful work as the load grows to ten times the capacity.
set -eu

for handler in waits computes; do
    for times in 0.5 1 2 10; do
        result=$("$BUILD/stage5/bench/rpc_overload" $handler $times)
        echo "rpc-overload-handler-$handler/weft-at-${times}x-capacity ${result% *} %"
    done
    echo "rpc-recovery-after-10x/weft-handler-$handler ${result#* } ms"
done
