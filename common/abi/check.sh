#!/bin/sh
# Usage: check.sh INCLUDE_FOLDER LIBRARY_FOLDER
# Run from the top folder. Fails if a program built against released.h could not use these headers
# and this libweft.so.0.
set -eu
[ $# -eq 2 ] || { echo "usage: $0 INCLUDE_FOLDER LIBRARY_FOLDER" >&2 && exit 2; }
here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LC_ALL=C

# Every released function is still exported.
grep -E '^[a-z]' "$here/released.h" | grep -vE '^(typedef|static)' | grep -oE 'weft_[a-z_0-9]+\(' |
    tr -d '(' | sort >"$scratch/released"
nm --dynamic --defined-only "$2/libweft.so.0" | awk '{ print $3 }' | sort >"$scratch/exported"
if comm -23 "$scratch/released" "$scratch/exported" | sed 's/$/ is no longer exported/' | grep . >&2
then
    exit 1
fi

# Structs, constants and function types are as they were.
sed 's/weft_/old_/g; s/WEFT_/OLD_/g' "$here/released.h" >"$scratch/old.h"
{
    printf '#include "old.h"\n#include <weft/weft.h>\n'
    awk -f "$here/compare.awk" "$here/released.h" "$1"/weft/*.h
} >"$scratch/compare.c"
${CC:-cc} -std=gnu11 -fsyntax-only -I"$1" "$scratch/compare.c"

# A program that knows only the released declarations runs.
${CC:-cc} -std=gnu11 -o "$scratch/program" "$here/program.c" -L"$2" -lweft
LD_LIBRARY_PATH=$2 timeout 60 "$scratch/program"
echo "the released ABI holds: $(wc -l <"$scratch/released") functions"
