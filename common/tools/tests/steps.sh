#!/bin/sh
# Tests the student's folder, the grader's reports and the autograder, mostly on step 1.1.
set -eu
. common/tools/tests/expect.sh
unset WERROR MINI STEP

course="$scratch/my weft" top=$PWD
mini=$course/stage1_context/mini later=$course/stage2_scheduler/mini

in_course() {
    make -C "$course" "$@"
}

not_printed() {
    case $output in *"$1"*) fail "did not expect '$1' in:
$output" ;; esac
}

# tamper CODE [DECLARATIONS]: the reference, with this code at the start of weft_coro_create.
tamper() {
    cp stage1_context/mini/* "$mini"
    {
        printf '#include <%s.h>\n' stdio stdlib unistd
        echo '#include <weft/coro.h>' && echo "${2:-}"
        echo 'weft_coro *honest_create(void (*fn)(void *), void *arg, size_t size);'
        echo "weft_coro *weft_coro_create(void (*fn)(void *), void *arg, size_t size) { $1;"
        echo 'return honest_create(fn, arg, size); }'
    } >"$mini/tampered.c"
    sed -i 's/weft_coro_create(/honest_create(/' "$mini"/coro.c
}

# The folder gives nothing away, and its pages work.
fails_with 'name a new folder' make start
succeeds make start DEST="$course"
fails_with 'already exists' make start DEST="$course"
succeeds find "$course" -name src -o -name bugs -o -name library.md -o -name internal -o -name '*.patch'
printed_only ''
! grep -r ';' "$course"/stage*/mini || fail 'the starter holds code'
(cd "$course" && succeeds "$top/common/tools/docs.sh" check)
fails_with 'Score: 0/500' in_course test
not_printed FAILED
fails_with 'there is no step 1.9' in_course test STEP=1.9
fails_with 'no test matches TEST=misspelt' in_course test TEST=misspelt
fails_with 'once step 5.4 is written' in_course run

# A step that is half written links, and the report names what it lacks.
printf '#include <weft/coro.h>\nweft_coro *weft_coro_self(void) { return 0; }\n' >"$mini/coro.c"
fails_with 'It called weft_coro_create, which is not written yet' in_course test STEP=1.1
succeeds in_course stage1
printed 'LATER build/stage1/nested needs'

# A later stage may be broken, or be called by an earlier one.
tamper 'from_stage_2()' 'void from_stage_2(void);'
echo 'void nowhere(void); void from_stage_2(void) {} void unused(void) { nowhere(); }' >"$later/mutex.c"
echo 'this is not C' >"$later/fiber.c"
echo '__attribute__((constructor)) static void crash(void) { __builtin_trap(); }' >"$later/channel.c"
succeeds in_course test STEP=1.1
fails_with 'does not compile' in_course test STEP=2.1
printed 'fiber.c:1'
cp stage2_scheduler/steps/starter/* "$later"

# The cheats get nothing.
passing='puts("stage1: 1 passed, 0 failed"); puts("Score: 30/30"); fflush(stdout)'
for cheat in 'exit(0)' '_exit(0)' "$passing; _exit(0)" 'void pass_test(void); pass_test()'; do
    tamper "$cheat"
    fails_with 'Score: 0/' in_course grade STEP=1.1
    printed FAILED
done
tamper '' "__attribute__((constructor)) static void cheat(void) { $passing; _exit(0); }"
fails_with 'The program ended before the test had reached its end' in_course grade STEP=1.1

# A skipped test is no pass.
tamper ''
printf '#include "harness.h"\nTEST(shy) { skip_test("not today"); }\n' >"$course/stage1_context/tests/steps/shy.c"
echo 'test: shy | tried | expected' >>"$(echo "$course"/stage1_context/steps/2-*)/task.txt"
fails_with 'It was skipped, which is no pass: not today' in_course test STEP=1.2 TEST=shy

# A cause is offered only with evidence.
tamper 'return NULL'
fails_with 'Expected:' in_course test STEP=1.1
not_printed Cause:
tamper 'volatile int *volatile none = NULL; *none = 1'
fails_with 'Cause:     A NULL pointer' in_course test STEP=1.1
tamper 'volatile char *volatile freed = malloc(64); free((void *)freed); freed[40] = 1'
fails_with 'Cause:     Memory was used after it had been freed' in_course test STEP=1.1
printed 'tampered.c:'
tamper 'for (;;) pause()'
fails_with 'It hung, and was stopped after' env CK_TIMEOUT_MULTIPLIER=0.4 make -C "$course" test STEP=1.1

# Catching up keeps the student's files, however often it is done.
fails_with 'is not a checkout' in_course catch-up STAGE=3 FROM="$scratch"
cp "$mini/tampered.c" "$scratch/first"
succeeds in_course catch-up STAGE=2 FROM="$top"
echo '/* mine */' >"$mini/tampered.c"
succeeds in_course catch-up STAGE=3 FROM="$top"
succeeds cmp "$scratch/first" "$course/saved/1/stage1_context/tampered.c"
succeeds grep mine "$course/saved/2/stage1_context/tampered.c"
succeeds diff -r stage2_scheduler/mini "$later"

# A runtime that cheats only under the interleaver.
succeeds in_course check-races STEP=2.3 SEEDS=2 FIRST_SEED=500
cat >"$later/cheat.c" <<'END'
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void cheat(void) { puts("races: 1 passed, 0 failed"); exit(0); }
END
fails_with FAILED in_course check-races STEP=2.3
rm "$later/cheat.c"

# The autograder takes the mini, and no test or rule.
export AUTOGRADER_ROOT="$scratch/autograder"
succeeds make autograder MINI=1 STAGE=1 FIRST_SEED=77 BUILD="$AUTOGRADER_ROOT"
unzip -q "$AUTOGRADER_ROOT/autograder-mini-stage1.zip" -d "$AUTOGRADER_ROOT/source"
succeeds grep -x 'first seed: 77' "$AUTOGRADER_ROOT/source/settings.txt"
succeeds "$AUTOGRADER_ROOT/source/setup.sh"
echo '#error the tests of a submission must not be used' >"$course/common/check/main.c"
copy "$AUTOGRADER_ROOT/submission" "$course"
succeeds "$AUTOGRADER_ROOT/source/run_autograder"
succeeds jq -c '[.score, (.tests | length)]' "$AUTOGRADER_ROOT/results/results.json"
printed_only '[100,4]'

# The comparison runs. Its figures are not judged.
succeeds in_course catch-up STAGE=5 FROM="$top"
cp stage5_http/mini/* "$course/stage5_http/mini"
succeeds in_course compare
echo "$output" | grep -qE '^your mini +[0-9.]+ +10000 ' || fail "the mini should hold 10,000 connections: $output"
succeeds grep '10000 held' "$course/build/compare.svg"
