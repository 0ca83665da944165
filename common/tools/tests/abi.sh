#!/bin/sh
# Usage: abi.sh [BUILD]
# Shows that `make check-abi` passes today, fails on each kind of break, and lets structs grow.
set -eu
. common/tools/tests/expect.sh
build=${1:-build}
succeeds make BUILD="$build" check-abi

# caught MESSAGE HEADER SED_SCRIPT: the check fails once the header is edited so.
caught() {
    copy "$scratch" "$build/include"
    sed -i "$3" "$scratch/include/weft/$2"
    fails_with "$1" common/abi/check.sh "$scratch/include" "$build/lib"
}

caught 'stack_size has moved' fiber.h 's/^    size_t stack_size;/    long extra, stack_size;/'
caught 'rest has another type' proxy.h 's/weft_time rest;/double rest;/'
caught 'extra lies inside' fiber.h 's/^    bool migratable;/&\n    bool extra;/'
caught 'leave padding' proxy.h 's/^};/    bool extra;\n&/'
caught 'weft_select_case cannot grow' channel.h 's/^};/    long extra;\n&/'
caught 'WEFT_TCP_CLOSE has changed' tcp_server.h 's/^    WEFT_TCP_CLOSE,/    WEFT_TCP_EXTRA,\n&/'
caught 'WEFT_MS has changed' clock.h 's/INT64_C(1000000)/1/'
caught 'conflicting types' fiber.h 's/^int weft_run(int/int weft_run(long/'

mkdir "$scratch/lib"
sed 's/weft_yield\x00/weft_yielt\x00/g' "$build/lib/libweft.so.0" >"$scratch/lib/libweft.so.0"
fails_with 'weft_yield is no longer exported' common/abi/check.sh "$build/include" "$scratch/lib"

# A later release, in which every struct that may grow has grown.
copy "$scratch/later" Makefile common stage[1-9]_*
growing='^struct weft_\([a-z_]*_options\|[a-z_]*stats\|framing\|http_event\|log_request\) {'
sed -i "/$growing/,/^};/ s/^};/    long future;\n&/" "$scratch"/later/stage*/include/weft/*.h
# This one holds only bools, so a long would bring padding.
sed -i '/^struct weft_config_print_options/,/^};/ s/long future/bool future/' \
    "$scratch/later/stage5_http/include/weft/config.h"
later() {
    make -s -C "$scratch/later" -j"$(nproc)" CFLAGS=-O0 check-abi
}
succeeds later

# A program built against that release, on today's library.
succeeds cc -DNEWER -I"$scratch/later/build/include" -o "$scratch/newer" common/abi/program.c \
    -L"$build/lib" -lweft
succeeds env LD_LIBRARY_PATH="$build/lib" "$scratch/newer"

# A library that reads more of a struct than an old program has.
sed -i 's/options, 32)/options, sizeof *options)/' "$scratch/later/stage2_scheduler/src/released.c"
fails_with 'check-abi] Error' later

fails_with 'needs a 64-bit target' cc -U__SIZEOF_POINTER__ -D__SIZEOF_POINTER__=4 -E -Icommon/include common/include/weft/api.h
