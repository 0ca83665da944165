#!/bin/sh
# Usage: runtime.sh STAGE FOLDER OBJECT...
# Joins the objects of the mini that a stage needs into FOLDER/runtime.o, and lists the public
# functions that they define in FOLDER/defined. An object that is missing did not compile, and
# OBJECT.log says why. The calls in $HIDE are treated as not written.
# shellcheck disable=SC2046,SC2086 # lists of names without spaces
set -eu
export LC_ALL=C
. common/lab/tasks.sh

stage=$1 folder=$2
shift 2
mkdir -p "$folder"
work=$(mktemp -d "$folder/work-XXXXXX")
trap 'rm -rf "$work"' EXIT

built='' broken='' broken_later=''
for object; do
    number=${object##*/obj/stage}
    if [ -f "$object" ]; then
        built="$built $object"
    elif [ "${number%%_*}" -le "$stage" ]; then
        broken="$broken $object.log"
    else
        broken_later="$broken_later $object.log"
    fi
done
if [ -n "$broken" ]; then
    cat $broken >&2
    exit 1
fi

{
    nm -DP --defined-only "$($CC -print-file-name=libc.so.6)" "$($CC -print-file-name=libm.so.6)" |
        sed 's/^\([^@ ]*\).*/libc \1/'
    printf 'libc %s\n' atexit at_quick_exit pthread_atfork # these are not in the shared library
    declared_calls stage[1-"$stage"]_*/steps/include/weft/*.h | sed 's/^/public /'
    for name in ${HIDE:-}; do echo "hidden $name"; done
    [ -z "$built" ] || nm -gAP $built 2>/dev/null # it remarks on an empty file
} | awk -v stage="$stage" -f common/lab/symbols.awk >"$work/plan"

planned() {
    sed -n "s/^$1 //p" "$work/plan"
}

for name in $(planned undefined); do
    echo "stage $stage: warning: $name is used, but no file that compiles defines it" >&2
    [ -z "$broken_later" ] || cat $broken_later >&2
    broken_later=''
done

# A stub stands in for each function that is missing, so that the tests link and can name it.
stubs() {
    cat <<'END'
#include <stdio.h>
#include <unistd.h>
#define STUB(name) __attribute__((weak)) void name(void) \
    { fflush(stdout); fputs("weft: " #name " is not written yet\n", stderr); _exit(1); }
END
    for name; do echo "STUB($name)"; done
}
stubs $(planned stub) >"$work/stubs.c"
if ! cmp -s "$work/stubs.c" "$folder/stubs.c" || [ ! -f "$folder/stubs.o" ]; then
    $CC -w -c -o "$folder/stubs.o" "$work/stubs.c"
    cp "$work/stubs.c" "$folder/stubs.c"
fi

# Only public calls and hooks stay global, so no name of the mini can collide with one of a test.
# Nor can the mini call the harness: any such name has become a local stub.
objects=$(planned object)
if [ -n "$objects" ]; then
    $CC -r -nostdlib -o "$work/mini.o" $objects
    $OBJCOPY $(planned local | sed 's/^/-L /') "$work/mini.o"
fi
$CC -r -nostdlib -o "$work/runtime.o" ${objects:+"$work/mini.o"} "$folder/stubs.o"
$OBJCOPY $(planned undefined | sed 's/^/-L /') "$work/runtime.o"
cmp -s "$work/runtime.o" "$folder/runtime.o" || mv "$work/runtime.o" "$folder/runtime.o"
planned defined >"$folder/defined"
