#!/bin/sh
# Usage: run.sh BUILD
# Runs the system's libraries on fibers, against servers that it starts on loopback and stops again.
# It installs nothing.
set -u

build=$(cd "${1:?usage: run.sh BUILD}" && pwd) || exit 2
here=$(dirname "$0")
# Debian keeps PostgreSQL's server programs off the path.
for folder in /usr/lib/postgresql/*/bin; do PATH=$PATH:$folder; done

lacking=''
for need in hiredis:libhiredis-dev libcurl:libcurl4-openssl-dev libpq:libpq-dev openssl:libssl-dev \
    sqlite3:libsqlite3-dev libmemcached:libmemcached-dev libzmq:libzmq3-dev; do
    pkg-config --exists "${need%:*}" || lacking="$lacking ${need#*:}"
done
for need in redis-server:redis-server initdb:postgresql openssl:openssl g++:g++ clang++:clang; do
    command -v "${need%:*}" >/dev/null || lacking="$lacking ${need#*:}"
done
jemalloc=$(${CC:-cc} -print-file-name=libjemalloc.so.2)
[ -f "$jemalloc" ] || lacking="$lacking libjemalloc2"
if [ -n "$lacking" ]; then
    echo "$0: these Debian packages, or their like, are missing:$lacking" >&2
    exit 1
fi

work=$(mktemp -d)
redis=''

# PostgreSQL refuses to run as root.
as_database_user() {
    if [ "$(id -u)" = 0 ]; then
        set -- setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
    fi
    (cd "$work" && "$@")
}

clean_up() {
    [ -z "$redis" ] || { kill "$redis" && wait "$redis"; } 2>/dev/null
    [ ! -f "$work/pg/data/postmaster.pid" ] ||
        as_database_user pg_ctl -D "$work/pg/data" -m immediate stop >/dev/null
    rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' INT TERM

# Neither server can take port 0, so each is tried on a few until it has one. Sets $port.
on_free_port() {
    for port in $(shuf -i 20000-32000 -n 5); do
        "$1" && return
    done
    cat "$work/log" >&2
    return 1
}

start_redis() {
    : >"$work/log"
    redis-server --bind 127.0.0.1 --port "$port" --save '' --dir "$work" >"$work/log" 2>&1 &
    redis=$!
    for _ in $(seq 300); do
        grep -q 'Ready to accept' "$work/log" && return
        kill -0 "$redis" 2>/dev/null || { redis='' && return 1; }
        sleep 0.1
    done
    exit 1
}

start_postgres() {
    as_database_user pg_ctl -D "$work/pg/data" -l "$work/pg/log" -w start \
        -o "-h 127.0.0.1 -p $port -k '' -F" >"$work/log" 2>&1
}

# Builds $work/$1 with the compiler $2, from the other arguments.
build() {
    program=$work/$1 compiler=$2
    shift 2
    $compiler -O2 -D_GNU_SOURCE -I"$build/include" -o "$program" "$@" \
        -L"$build/lib" -Wl,-rpath,"$build/lib" -lweft
}

# $1 names a program here and its library's pkg-config file. The rest are its arguments.
run() {
    name=$1 more=''
    shift
    [ "$name" != libmemcached ] || more=-lmemcachedutil
    # shellcheck disable=SC2046 # the flags are separate words
    build "$name" "${CC:-cc}" "$here/$name.c" "$here/driver.c" $more \
        $(pkg-config --cflags --libs "$name") && timeout 60 "$work/$name" "$@"
}

check_jemalloc() {
    build jemalloc "${CC:-cc}" "$here/jemalloc.c" &&
        timeout 60 env LD_PRELOAD="$jemalloc" MALLOC_CONF=narenas:1 "$work/jemalloc"
}

check_cxx() {
    build cxx "$1" -std=c++20 -O1 "$here/cxx.cpp" &&
        timeout 60 "$work/cxx" "$1" 1 && timeout 60 "$work/cxx" "$1" 4
}

check_hiredis() {
    on_free_port start_redis && run hiredis "$port"
}

check_libpq() {
    mkdir "$work/pg"
    if [ "$(id -u)" = 0 ]; then chmod 711 "$work" && chown nobody "$work/pg"; fi
    # Other users of the machine can reach the port, so it gets a password.
    password=$(openssl rand -hex 16)
    (umask 077 && echo "$password" >"$work/pg/password")
    if [ "$(id -u)" = 0 ]; then chown nobody "$work/pg/password"; fi
    as_database_user initdb -D "$work/pg/data" -U weft -A scram-sha-256 --no-locale --no-sync \
        --pwfile="$work/pg/password" >/dev/null &&
        on_free_port start_postgres &&
        PGPASSWORD=$password run libpq "host=127.0.0.1 port=$port user=weft dbname=postgres"
}

check_openssl() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -keyout - 2>/dev/null >"$work/tls.pem" && run openssl "$work/tls.pem"
}

status=0
check_hiredis || status=1
run libcurl || status=1
check_libpq || status=1
check_openssl || status=1
run libmemcached || status=1
run libzmq || status=1
run sqlite3 "$work/sqlite.db" || status=1
check_jemalloc || status=1
check_cxx g++ || status=1
check_cxx clang++ || status=1
[ $status = 0 ]
