#!/bin/sh
# Gradescope runs this once, as root, to make its image.
set -eu
cd "${AUTOGRADER_ROOT:-/autograder}/source/handout"

if ! command -v cc >/dev/null || ! command -v make >/dev/null; then
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install gcc libc6-dev make
fi
make setup

# Grading the starter builds it, so that a submission compiles only its own files.
report=$(make grade 2>&1) || true
echo "$report"
case $report in
*'does not compile'*) exit 1 ;;
*'Score: 0/'*) ;;
*) exit 1 ;;
esac
