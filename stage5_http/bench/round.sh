#!/bin/bash
# One round of this stage's part of `make bench`. On two cores wrk is the bottleneck, so servers are
# compared by the CPU time that they take for a request. WORKS may name some works to run alone.
set -eu
. common/bench/lib.sh

here=stage5_http/bench
port=18931 upstream_port=18932 server='' upstream=''
trap 'kill $server $upstream 2>/dev/null || true' EXIT
ulimit -n "$(ulimit -Hn)"

wanted() {
    [[ -z ${WORKS:-} || " $WORKS " == *" $1 "* ]]
}

listening() {
    (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# launch CORE PORT COMMAND...: leaves the process in $!.
launch() {
    ! listening "$2" || { echo "port $2 is in use" >&2 && exit 1; }
    taskset -c "$1" "${@:3}" >/dev/null &
    until listening "$2"; do
        kill -0 $!
        sleep 0.02
    done
}

# Starts a fresh server, or fails if this machine lacks it.
start() {
    case $1 in
    weft) set -- "$BUILD/bin/weft-httpd" --listen "127.0.0.1:$port" --root "$SCRATCH/static" \
        --proxy "/up=127.0.0.1:$upstream_port" ;;
    floor) set -- "$SCRATCH/floor" $port ;;
    nginx) installed nginx && set -- nginx -e stderr -p "$SCRATCH" -c nginx.conf || return ;;
    h2o) c_peer h2o $here/peers/h2o.c -lh2o-evloop -lssl -lcrypto &&
        set -- "$SCRATCH/h2o" $port || return ;;
    go) go_peer go-hello $here/peers/hello.go && set -- "$SCRATCH/go-hello" $port || return ;;
    esac
    launch 0 $port "$@"
    server=$!
}

stop() {
    kill "$server"
    wait "$server" || true
    server=''
}

cpu_ns() {
    awk '{ sum += $1 } END { printf "%.0f", sum }' /proc/"$server"/task/*/schedstat
}

# measure WORK 'CONTENDER...' PATH PIPELINE WRK_FLAG...
measure() {
    local who before
    wanted "$1" || return 0
    for who in $2; do
        start "$who" || continue
        before=$(cpu_ns)
        taskset -c 1 wrk -t1 -d2 -s $here/load.lua "${@:5}" "http://127.0.0.1:$port$3" -- "$4" \
            >"$SCRATCH/wrk.txt"
        awk -v work="$1" -v who="$who" -v cpu=$(($(cpu_ns) - before)) '$1 == "result" {
            if ($3 > 0) {
                print work ", " who ": " $3 " requests failed" >"/dev/stderr"
                exit 1
            }
            print work "/" who, cpu / $2 / 1000, "µs"
            if (work == "hello")
                print "hello-p99-latency/" who, $4 / 1000, "ms"
        }' "$SCRATCH/wrk.txt"
        stop
    done
}

idle_memory() {
    local who
    wanted idle-connection || return 0
    for who in weft nginx h2o go; do
        start $who || continue
        echo "idle-connection/$who $(taskset -c 1 "$BUILD/stage5/bench/hold" $port "$server") KiB"
        stop
    done
}

! wanted rpc || "$BUILD/stage5/bench/rpc"
installed wrk || exit 0

mkdir -p "$SCRATCH/static"
head -c 4096 /dev/zero >"$SCRATCH/static/small.txt"
head -c 1048576 /dev/zero >"$SCRATCH/static/large.txt"
sed "s/@PORT@/$port/; s/@UPSTREAM@/$upstream_port/" $here/peers/nginx.conf >"$SCRATCH/nginx.conf"
c_peer floor $here/peers/floor.c
launch 1 $upstream_port "$SCRATCH/floor" $upstream_port
upstream=$!

measure hello 'weft floor nginx h2o go' /hello 1 -c128
measure hello-pipelined-by-16 'weft floor nginx h2o' /hello 16 -c128
measure hello-100-connections 'weft nginx' /hello 1 -c100
measure hello-10000-connections 'weft nginx' /hello 1 -c10000 -d4
measure connection-per-request 'weft nginx' /hello 1 -c32 -H 'Connection: close'
measure file-4KiB 'weft nginx' /static/small.txt 1 -c128
measure file-1MiB 'weft nginx' /static/large.txt 1 -c16
measure gateway 'weft nginx' /up/hello 1 -c128
idle_memory
