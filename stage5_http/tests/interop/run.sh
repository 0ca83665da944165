#!/bin/sh
# Usage: run.sh BUILD [PATTERN...]
# Tests weft-httpd with other people's clients and servers, and under stress: see docs/stress.md.
# A pattern chooses the tests that have it in their names.
set -eu
[ $# -ge 1 ] || { echo "usage: $0 BUILD [PATTERN...]" >&2; exit 2; }
WEFT_BUILD=$(cd "$1" && pwd)
PATH=$PATH:/usr/sbin
# Debian keeps PostgreSQL's server programs off the path.
for folder in /usr/lib/postgresql/*/bin; do PATH=$PATH:$folder; done
export WEFT_BUILD
shift
python=${PYTHON:-/usr/bin/python3}

lacking=
for need in curl:curl ab:apache2-utils wrk:wrk nginx:nginx valgrind:valgrind chromium:chromium \
    chromedriver:chromium-driver "$python:python3" openssl:openssl initdb:postgresql \
    systemd-socket-activate:systemd; do
    command -v "${need%:*}" >/dev/null || lacking="$lacking ${need#*:}"
done
for need in openssl:libssl-dev jansson:libjansson-dev libpq:libpq-dev; do
    pkg-config --exists "${need%:*}" || lacking="$lacking ${need#*:}"
done
"$python" -c 'import websockets' 2>/dev/null || lacking="$lacking python3-websockets"
[ -z "$lacking" ] || { echo "$0: these Debian packages are missing:$lacking" >&2; exit 1; }

for pattern; do
    set -- "$@" -k "$pattern"
    shift
done
exec "$python" -B -m unittest discover --verbose --start-directory "$(dirname "$0")" "$@"
