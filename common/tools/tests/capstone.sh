#!/bin/sh
# Proves the capstone's tests. In a student's folder the starter passes none, the reference passes
# all, and each planted mistake fails the test that it names. The reference passes on the library too.
set -eu
. common/tools/tests/expect.sh
unset MINI STEP KV ASAN
export WERROR=1

top=$PWD reference=docs/instructor/capstone course=$scratch/course
server=$course/stage5_http/capstone/server
count=$(cat stage5_http/capstone/tests/*.c | grep -c '^TEST')

# The count shows that no test was skipped, so the real clients must be installed.
passes_all() {
    succeeds make "$@"
    printed "capstone: $count passed, 0 failed"
}

passes_all capstone KV=$reference

succeeds make start DEST="$course"
fails_with "capstone: 0 passed, $count failed" make -C "$course" capstone CFLAGS=-O0
for dir in stage[1-9]_*; do cp "$dir"/mini/* "$course/$dir/mini"; done
cp $reference/*.[ch] "$server"
passes_all -C "$course" capstone CFLAGS=-O0

for bug in "$reference"/bugs/*.patch; do
    name=$(sed -n '2s/^test: *//p' "$bug")
    succeeds git -C "$server" apply "$top/$bug"
    fails_with "FAIL $name" make -C "$course" capstone CFLAGS=-O0 TEST="$name"
    cp $reference/*.[ch] "$server"
done
echo "capstone: starter 0, reference $count of $count, every planted mistake caught"
