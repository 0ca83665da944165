#!/bin/bash
# Usage: compare.sh OUT [CHECKOUT]
# Measures hello.c on the mini beside other servers, and draws OUT/compare.svg. The library comes
# from the checkout, or from this folder if it is one, or else from where it is installed.
set -euo pipefail
export LC_ALL=C
. common/lab/tasks.sh

out=$1 from=$(expand_home "${2:-}") here=common/lab/compare
rounds=5 connections=${CONNECTIONS:-10000}
if [[ ! $connections =~ ^[1-9][0-9]{0,4}$ ]] || ((connections > 20000)); then
    usage "CONNECTIONS is a number from 1 to 20000"
fi

servers=(mini threads)
declare -A pids=() ports=() memory=() titles=([mini]='your mini' [library]="Weft's library"
    [threads]='a thread for each connection' [nginx]=nginx)

make_scratch
trap 'for server in "${!pids[@]}"; do stop "$server"; done; rm -rf "$scratch"' EXIT

# Each side needs a descriptor for each connection, and a few more.
limit=$(ulimit -Hn)
if [[ $limit != unlimited ]] && ((connections + 100 > limit)); then
    connections=$((limit - 100))
    echo "A process may have only $limit descriptors here, so this tries $connections connections."
fi
ulimit -Sn $((connections + 100))

# The servers get the first CPU, and so one worker, and the load gets the last.
cpus=$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)
server_cpu=${cpus%%[-,]*} load_cpu=${cpus##*[-,]}

build_on_library() {
    local flags folder
    [[ -n $from || ! -f common/make/build.mk ]] || from=.
    if [[ -n $from ]]; then
        [[ -f $from/common/make/build.mk ]] || die "$from is not a checkout of Weft"
        folder=$from/build
        echo "Building the library in $folder"
        env -u MAKEFLAGS -u MINI -u STEP -u STAGE make -C "$from" -j"$(nproc)" library BUILD=build >/dev/null
        flags=(-I"$folder/include" "$folder/lib/libweft.a" -pthread)
    elif pkg-config --exists weft 2>/dev/null; then
        # shellcheck disable=SC2162 # pkg-config writes a space in a path with a backslash
        read -a flags < <(pkg-config --cflags --libs weft)
        flags+=("-Wl,-rpath,$(pkg-config --variable=libdir weft)")
    else
        echo "The library is left out: install it, or name a checkout as in FROM=../weft."
        return
    fi
    ${CC:-cc} -O2 -o "$out/compare/hello" stage5_*/examples/hello.c "${flags[@]}"
    servers+=(library)
}

# start SERVER: fills in its pid and its port.
start() {
    local server=$1 log=$scratch/$1.log port=''
    case $server in
    mini) set -- "$out/stage5/hello" 127.0.0.1:0 ;;
    library) set -- "$out/compare/hello" 127.0.0.1:0 ;;
    threads) set -- "$out/compare/threads" ;;
    nginx)
        port=$("$out/compare/load" port)
        sed "s/@PORT@/$port/; s/@CONNECTIONS@/$((connections * 5 / 4 + 100))/" $here/nginx.conf >"$scratch/nginx.conf"
        rm -f "$scratch/nginx.pid"
        set -- "$nginx" -p "$scratch" -c nginx.conf
        ;;
    esac
    : >"$log"
    taskset -c "$server_cpu" "$@" >>"$log" 2>&1 </dev/null &
    pids[$server]=$!
    for _ in {1..250}; do
        if [[ $server == nginx ]]; then # it writes this file once it listens
            [[ ! -s $scratch/nginx.pid ]] || { ports[nginx]=$port && return; }
        else
            ports[$server]=$(sed -n 's/.*127\.0\.0\.1:\([0-9]*\).*/\1/p;T;q' "$log")
            [[ -z ${ports[$server]} ]] || return 0
        fi
        sleep 0.02
    done
    die "${titles[$server]} did not listen within 5 s. It printed: $(head -n 20 "$log")"
}

stop() {
    { kill -KILL "${pids[$1]}" && wait "${pids[$1]}"; } 2>/dev/null || true
    unset "pids[$1]"
}

# measure SERVER cpu|hold [COUNT]
measure() {
    taskset -c "$load_cpu" "$out/compare/load" "$2" "${ports[$1]}" "${pids[$1]}" "${@:3}" ||
        die "${titles[$1]} failed under load. It printed: $(head -n 20 "$scratch/$1.log")"
}

build_on_library
! nginx=$(PATH=$PATH:/usr/sbin command -v nginx) || servers+=(nginx)

for server in "${servers[@]}"; do
    echo "Holding $connections connections to ${titles[$server]}"
    start "$server"
    memory[$server]=$(measure "$server" hold "$connections")
    stop "$server"
done

# The servers take turns, so that a busy moment of the machine does not hit only one.
echo "Sending requests to each in turn"
for server in "${servers[@]}"; do start "$server"; done
for ((round = 0; round < rounds; round++)); do
    for server in "${servers[@]}"; do measure "$server" cpu >>"$scratch/$server.cpu"; done
done

for server in "${servers[@]}"; do
    median=$(sort -n "$scratch/$server.cpu" | sed -n "$((rounds / 2 + 1))p")
    echo "${titles[$server]}|$median|${memory[$server]/ /|}"
done >"$scratch/figures"
awk -f $here/plot.awk "$scratch/figures" >"$out/compare.svg"
awk -F '|' 'BEGIN { printf "\n%-30s %16s %18s %20s\n", "", "us for a request", "connections held", "KiB for a connection" }
    { printf "%-30s %16.2f %18d %20.1f\n", $1, $2, $3, $4 }' "$scratch/figures"
printf '\nThe picture is %s. Speed is never graded.\n' "$out/compare.svg"
