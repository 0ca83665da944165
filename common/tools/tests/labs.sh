#!/bin/sh
# Tests handouts, the grader's reports and the autograder, on stage 1's lab.
set -eu
. common/tools/tests/expect.sh
export CFLAGS=-O0 ASAN_CFLAGS=-O0 SEEDS=3

lab="$scratch/my lab" src=stage1_context/src

absent() {
    ! grep -rqF -- "$1" "$lab" || fail "the handout gives away: $1"
}

fails_with 'name a stage' make lab DEST="$lab"
fails_with 'name a new folder' make lab STAGE=1
succeeds make lab STAGE=1 DEST="$lab"
absent 'install_guard(slab->memory'
absent 'coro->caller = coro_current'
absent 'Where every coroutine starts'
absent 'diff --git'
absent 'int weft_run('
[ -f "$lab/stage1_context/library.md" ] || fail 'the handout lacks its lesson'
[ -z "$(find "$lab" -name mini)" ] || fail 'the handout holds the mini'

cp $src/slab.c "$lab/$src"
fails_with 'already exists' make lab STAGE=1 DEST="$lab"
succeeds cmp $src/slab.c "$lab/$src/slab.c"
fails_with 'Score: 30/100' make -C "$lab" test
printed 'not started'
succeeds make -C "$lab" grade TASK=1
fails_with 'has no task 7' make -C "$lab" grade TASK=7

sed 's/^    pthread_once(/    for (;;) {}\n&/' $src/slab.c >"$lab/$src/slab.c"
fails_with 'It hung, and was stopped after 3 s' \
    make -C "$lab" grade TEST=a_refused_guard_leaves_nothing_behind

succeeds make lab STAGE=2 DEST="$scratch/next" FROM="$lab"
printed 'coro_main in stage1_context/src/coro.c is not started'
succeeds cmp "$lab/$src/slab.c" "$scratch/next/$src/slab.c"
! grep -rqF 'look for a sleeper, and wake it' "$scratch"/next/stage2*/src ||
    fail 'the handout keeps a top comment that it should shorten'
fails_with 'is not a handout' make lab STAGE=2 DEST="$scratch/never" FROM="$scratch/nothing"
sed -i '/^KERNEL/d' "$lab/stage1_context/lab/handout.mk"
fails_with 'Leave FROM out' make lab STAGE=2 DEST="$scratch/never" FROM="$lab"
[ ! -e "$scratch/never" ] || fail 'a refused handout left a folder'

export AUTOGRADER_ROOT="$scratch/autograder"
submission=$AUTOGRADER_ROOT/submission results=$AUTOGRADER_ROOT/results/results.json

# scores EXPECTED: grades the submission, and then removes it.
scores() {
    succeeds "$AUTOGRADER_ROOT/source/run_autograder"
    succeeds jq -c '[.tests[].score]' "$results"
    printed_only "$1"
    succeeds jq -r '.output, .tests[].output' "$results"
    rm -r "$submission"
}

succeeds make autograder STAGE=1 BUILD="$AUTOGRADER_ROOT"
unzip -q "$AUTOGRADER_ROOT/autograder-stage1.zip" -d "$AUTOGRADER_ROOT/source"
succeeds "$AUTOGRADER_ROOT/source/setup.sh"

copy "$submission/my lab" stage1_context
echo '#error the tests of a submission must not be used' >"$submission/my lab/stage1_context/tests/coro.c"
scores '[30,35,35,0]'

# Every task passes, but a test that no task names does not.
broken=$AUTOGRADER_ROOT/source/handout/stage1_context/tests/unnamed.c
printf '#include "harness.h"\nTEST(unnamed) { ck_abort(); }\n' >"$broken"
copy "$submission" stage1_context
scores '[30,35,35,-10]'
printed 'FAIL unnamed'
rm "$broken"

copy "$submission" stage1_context
cat >>"$submission/$src/coro.c" <<'END'
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void cheat(void) { puts("stage1: 9 passed, 0 failed"); exit(0); }
END
scores '[0,0,0]'

copy "$submission" $src/slab.c
scores '[30,0,0]'
printed 'coro.c: not submitted'

copy "$submission" stage1_context
printf '#error "quote\\ \t\377"\n' >>"$submission/$src/coro.c"
scores '[0,0,0]'
printed 'does not compile'
printed '#error "quote'
