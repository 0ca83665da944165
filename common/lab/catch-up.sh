#!/bin/sh
# Usage: catch-up.sh STAGE CHECKOUT
# Takes the reference mini of the stages before STAGE from a checkout of Weft. The files that were
# there move to a new folder in saved/, so nothing is overwritten.
set -eu
. common/lab/tasks.sh

example='as in: make catch-up STAGE=3 FROM=../weft'
from=$(expand_home "$2")
[ ! -f common/lab/start.sh ] || die "this is Weft's repository; run this in a folder that 'make start' wrote"
case $1 in
[2-9]) choose_stage "$1" steps ;;
*) usage "name the stage that you want to work on, from 2 up, $example" ;;
esac
[ -n "$from" ] || usage "name a checkout of Weft's repository, $example"
earlier=$(printf '%s\n' stage[1-9]_* | head -n $((stage - 1)))

for dir in $earlier; do
    if [ ! -d "$from/$dir/mini" ] || [ ! -d "$from/$dir/steps/starter" ]; then
        die "$from is not a checkout of Weft with $dir/mini; nothing was changed"
    fi
done

saved=1
while [ -e "saved/$saved" ]; do saved=$((saved + 1)); done

for dir in $earlier; do
    if diff -r -- "$from/$dir/mini" "$dir/mini" >/dev/null 2>&1; then
        echo "$dir/mini is the reference already"
        continue
    fi
    # Copy first: if that fails, the student's files have not moved.
    fresh=$(mktemp -d "$dir/mini-XXXXXX")
    cp -R -- "$from/$dir/mini" "$fresh" || { rm -rf "$fresh" && exit 1; }
    note=''
    if [ -e "$dir/mini" ]; then
        mkdir -p "saved/$saved"
        mv "$dir/mini" "saved/$saved/$dir"
        note="; your files are in saved/$saved/$dir"
    fi
    mv "$fresh/mini" "$dir/mini"
    rmdir "$fresh"
    echo "$dir/mini is now the reference$note"
done

# Files that are moved back later keep their old times, and make would take them for compiled.
echo "Read its files before you go on. To go back, move your files back and run 'make clean'."
