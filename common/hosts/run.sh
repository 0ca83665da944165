#!/bin/sh
# Usage: run.sh BUILD_FOLDER STAGE...
# Runs those stages' tests under poor_host. They run in a copy of the project, because the user that
# they become may not be allowed into the folder where it lies.
set -eu

build=$1
shift
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
trap 'exit 1' INT TERM

mkdir "$copy/build"
cp -R Makefile README.md common docs stage[1-9]_* "$copy"
cp -R "$build/bin" "$build/lib" "$build/include" "$build"/stage[1-9] "$build/poor_host" "$copy/build"
chmod -R a+rX "$copy"
cd "$copy"

for stage; do
    set -- "$@" "build/stage$stage/tests"
    shift
done
HOME=$copy TEST_WRAPPER=build/poor_host common/check/run.sh "$@"
