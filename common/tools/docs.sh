#!/bin/sh
# Usage: docs.sh refresh|check
# Run from the top folder. `refresh` cuts each listing from its source again and draws the diagrams
# that changed. `check` changes nothing: it fails if `refresh` would, or if a link is broken.
set -u

case ${1:-} in
refresh | check) mode=$1 ;;
*) echo "usage: $0 refresh|check" >&2 && exit 2 ;;
esac

tools=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0

fail() {
    echo "$*" >&2
    status=1
}

markdown() {
    script=$1
    shift
    LC_ALL=C awk -f "$tools/markdown.awk" -f "$tools/source.awk" -f "$tools/$script" "$@"
}

listings() {
    if ! markdown listings.awk "$1" >"$scratch/page"; then
        status=1
    elif cmp -s "$scratch/page" "$1"; then
        return
    elif [ "$mode" = check ]; then
        fail "$1: a listing is stale; run 'make docs'"
    else
        echo "refreshed $1"
        cat "$scratch/page" >"$1"
    fi
}

# Each version of Graphviz draws a little differently. So a drawing ends with the checksum of its
# source, and that alone says whether it is stale.
diagram() {
    drawing=${1%.dot}.svg
    stamp="<!-- drawn from a source with cksum $(cksum <"$1") -->"
    if grep -qsxF "$stamp" "$drawing"; then
        return
    elif [ "$mode" = check ]; then
        fail "$drawing: stale or missing; run 'make docs'"
    elif dot -Tsvg "$1" >"$scratch/drawing"; then
        echo "drew $drawing"
        echo "$stamp" | cat "$scratch/drawing" - >"$drawing"
    else
        fail "$1: Graphviz's dot cannot draw it"
    fi
}

# What a reader of the repository sees, so not what a build left.
find . -name .git -prune -o -path ./build -prune -o -print | sed 's|^\./||' | sort >"$scratch/files"

while read -r file; do
    case $file in
    *.md) listings "$file" ;;
    *.dot) diagram "$file" ;;
    esac
done <"$scratch/files"

if [ "$mode" = check ]; then
    markdown links.awk "$scratch/files" || status=1
fi
exit $status
