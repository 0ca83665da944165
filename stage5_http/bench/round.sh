#!/bin/bash
# One round of this stage's part of `make bench`. On two cores wrk is the bottleneck, so servers are
# compared by the CPU time that they take for a request. WORKS may name some works to run alone.
set -eu
. common/bench/lib.sh

here=stage5_http/bench
upstream_port=18930 upstream=''
declare -A ports=([weft]=18931 [floor]=18932 [nginx]=18933 [h2o]=18934 [go]=18935) servers=() loads=()
trap '{ kill -KILL "${loads[@]}" || true; kill $upstream "${servers[@]}"; } 2>/dev/null || true' EXIT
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
    local who=$1 port=${ports[$1]}
    case $1 in
    weft) set -- "$BUILD/bin/weft-httpd" --listen "127.0.0.1:$port" --root "$SCRATCH/static" \
        --proxy "/up=127.0.0.1:$upstream_port" ;;
    floor) set -- "$SCRATCH/floor" "$port" ;;
    nginx) installed nginx && set -- nginx -e stderr -p "$SCRATCH" -c nginx.conf || return ;;
    h2o) c_peer h2o $here/peers/h2o.c -lh2o-evloop -lssl -lcrypto &&
        set -- "$SCRATCH/h2o" "$port" || return ;;
    go) go_peer go-hello $here/peers/hello.go && set -- "$SCRATCH/go-hello" "$port" || return ;;
    esac
    launch 0 "$port" "$@"
    servers[$who]=$!
}

stop() {
    kill "${servers[$1]}"
    wait "${servers[$1]}" || true
    unset "servers[$1]"
}

cpu_ns() {
    awk '{ sum += $1 } END { printf "%.0f", sum }' /proc/"${servers[$1]}"/task/*/schedstat
}

# load WHO PATH PIPELINE WRK_FLAG...: leaves wrk running.
load() {
    taskset -c 1 wrk -t1 -s $here/load.lua "${@:4}" "http://127.0.0.1:${ports[$1]}$2" -- "$3" \
        >"$SCRATCH/$1.wrk" &
    loads[$1]=$!
}

# Waits for a server's wrk to end, and sets $requests and $p99.
finish_load() {
    local errors
    wait "${loads[$1]}"
    unset "loads[$1]"
    read -r _ requests errors p99 < <(grep '^result' "$SCRATCH/$1.wrk")
    ((errors == 0)) || { echo "$1 failed $errors requests" >&2 && exit 1; }
}

# The machine's speed can change from one second to the next. So all the servers are up at once,
# and their loads take turns of 50 ms, which puts every change on all alike.
take_turns() {
    local load
    for _ in $(seq "$1"); do
        for load in "${loads[@]}"; do
            kill -CONT "$load"
            sleep 0.05
            kill -STOP "$load"
        done
    done
}

# measure WORK TURNS 'CONTENDER...' PATH PIPELINE WRK_FLAG...
measure() {
    local who present=()
    local -A before
    wanted "$1" || return 0
    for who in $3; do
        start "$who" || continue
        present+=("$who")
    done
    for who in "${present[@]}"; do
        before[$who]=$(cpu_ns "$who")
        load "$who" "${@:4}" -d120
        sleep 0.05
        kill -STOP "${loads[$who]}"
    done
    take_turns "$2"
    for who in "${present[@]}"; do
        kill -CONT "${loads[$who]}"
        sleep 0.05 # for wrk's main thread to be the one that takes the signal
        kill -INT "${loads[$who]}"
        finish_load "$who"
        echo "$1/$who $((($(cpu_ns "$who") - before[$who]) / requests))e-3 µs"
        stop "$who"
    done
}

latency() {
    local who
    wanted hello-p99-latency || return 0
    for who in weft floor nginx h2o go; do
        start $who || continue
        load $who /hello 1 -c128 -d1
        finish_load $who
        echo "hello-p99-latency/$who ${p99}e-3 ms"
        stop $who
    done
}

idle_memory() {
    local who each
    wanted idle-connection || return 0
    for who in weft nginx h2o go; do
        start $who || continue
        each=$(taskset -c 1 "$BUILD/stage5/bench/hold" "${ports[$who]}" "${servers[$who]}")
        echo "idle-connection/$who $each KiB"
        stop $who
    done
}

! wanted rpc || "$BUILD/stage5/bench/rpc"
! wanted rpc-overload || $here/overload.sh rpc
! wanted http-overload || $here/overload.sh http
installed wrk || exit 0

mkdir -p "$SCRATCH/static"
head -c 4096 /dev/zero >"$SCRATCH/static/small.txt"
head -c 1048576 /dev/zero >"$SCRATCH/static/large.txt"
sed "s/@PORT@/${ports[nginx]}/; s/@UPSTREAM@/$upstream_port/" $here/peers/nginx.conf \
    >"$SCRATCH/nginx.conf"
c_peer floor $here/peers/floor.c
launch 1 $upstream_port "$SCRATCH/floor" $upstream_port
upstream=$!

measure hello 40 'weft floor nginx h2o go' /hello 1 -c128
latency
measure hello-pipelined-by-16 40 'weft floor nginx h2o' /hello 16 -c128
measure hello-100-connections 40 'weft nginx' /hello 1 -c100
measure hello-10000-connections 80 'weft nginx' /hello 1 -c10000
measure connection-per-request 40 'weft nginx' /hello 1 -c32 -H 'Connection: close'
measure file-4KiB 40 'weft nginx' /static/small.txt 1 -c128
measure file-1MiB 40 'weft nginx' /static/large.txt 1 -c16
measure gateway 40 'weft nginx' /up/hello 1 -c128
idle_memory
