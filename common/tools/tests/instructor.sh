#!/bin/sh
# Tests the instructor's tools: the debugging exercise, the grading seeds, and that nothing of
# docs/instructor reaches a student.
set -eu
. common/tools/tests/expect.sh
unset WERROR MINI STEP SEED SEEDS FIRST_SEED STUDENTS SECRET
export CFLAGS=-O0

given=$scratch/given
mkdir "$given"

# The debugging exercise: names as a spreadsheet saves them, and a different bug for each.
exercise() {
    make debugging SECRET=test "$@"
}
printf '\357\273\277Ada L\r\n\r\n../Zo\303\253\r\n' >"$scratch/names"
succeeds exercise DEST="$given/two" STUDENTS="$scratch/names" STAGE=1
succeeds ls "$given/two/students"
printed_only "$(printf 'Ada_L\nZo\303\253')"
fails_with 'already exists' exercise DEST="$given/two" STUDENTS=2
fails_with 'give a SECRET' exercise DEST="$scratch/none" STUDENTS=2 SECRET=
fails_with '1 to 1000 students' exercise DEST="$scratch/none" STUDENTS=0
fails_with 'neither a number nor a file' exercise DEST="$scratch/none" STUDENTS=nobody
printf 'Ada L\nada  l\n' >"$scratch/twice"
fails_with 'two students would get' exercise DEST="$scratch/none" STUDENTS="$scratch/twice"

bugs_in() {
    grep -o 'stage[^ ]*\.patch' "$1/key.md"
}
succeeds exercise DEST="$scratch/all" STUDENTS=12 STAGE=1
[ "$(bugs_in "$scratch/all" | sort -u | wc -l)" = 12 ] || fail 'two students have the same bug'
[ "$(bugs_in "$scratch/all" | head -n 2)" = "$(bugs_in "$given/two")" ] || fail 'more students changed the first bugs'
succeeds exercise DEST="$scratch/other" STUDENTS=2 STAGE=1 SECRET=other
[ "$(bugs_in "$scratch/other")" != "$(bugs_in "$given/two")" ] || fail 'the secret changes nothing'

# Only the code tells two folders apart, and the key is right about it.
student=$scratch/all/students/1
[ "$(find "$student" -type f -printf '%T@\n' | sort -u | wc -l)" = 1 ] || fail 'the times of the files differ'
succeeds diff -r -x mini "$student" "$scratch/all/students/2"
[ "$(ls "$student/stage1_context/mini")" = "$(ls stage1_context/mini)" ] || fail 'mini/ has other files'
succeeds diff -r stage2_scheduler/steps/starter "$student/stage2_scheduler/mini"
for bug in stage*/steps/*/bugs/*.patch; do head -n 1 "$bug" && basename "$bug"; done >"$scratch/clues"
! grep -rlFf "$scratch/clues" "$student" || fail 'these files name a bug'
options=$(sed -n 's/.*To see it: .make grade \(.*\).$/\1/p' "$scratch/all/key.md" | head -n 1)
# shellcheck disable=SC2086 # a list of options
fails_with FAILED make -C "$student" grade $options
succeeds git -C "$student" apply --reverse "$PWD/$(bugs_in "$scratch/all" | head -n 1)"
succeeds diff -r stage1_context/mini "$student/stage1_context/mini"

# The first seed reaches the interleaver through Gradescope's script, from make and from
# settings.txt. To save time, the autograder keeps one scenario of one step.
export AUTOGRADER_ROOT="$scratch/autograder"
source=$AUTOGRADER_ROOT/source race=stage2_scheduler/steps/3-workers/bugs/waiting-set-late.patch
succeeds make autograder MINI=1 STAGE=2 FIRST_SEED=41000 BUILD="$given"
mkdir "$AUTOGRADER_ROOT"
unzip -q "$given/autograder-mini-stage2.zip" -d "$source"
rm -r "$source"/handout/stage2_scheduler/steps/[124]-*
sed -Ei "/^(test|plain|race):/ { /^race: $(sed -n '2s/^test: *//p' $race) /!d }" \
    "$source"/handout/stage2_scheduler/steps/3-*/task.txt
for dir in stage[12]_*; do copy "$AUTOGRADER_ROOT/submission/$dir" "$dir/mini"; done
succeeds git -C "$AUTOGRADER_ROOT/submission" apply "$PWD/$race"
succeeds grep -x 'first seed: 41000' "$source/settings.txt"
sed -i 's/41000/7000/' "$source/settings.txt"
succeeds "$source/run_autograder"
succeeds jq -r '.tests[] | select(.status == "failed") | .output' "$AUTOGRADER_ROOT/results/results.json"
echo "$output" | grep -q 'SEED=7[0-9][0-9][0-9]\b' || fail "expected a seed from 7000 on in: $output"

# Everything that a student or Gradescope gets. An autograder holds a student's folder or a
# handout, and the last stage's handout has the most pages.
succeeds make start DEST="$given/course"
succeeds cmp .devcontainer/packages "$given/course/.devcontainer/packages"
for stage in 1 2 3 4; do succeeds make lab STAGE=$stage DEST="$given/lab$stage"; done
succeeds make autograder STAGE=5 BUILD="$given"
for zip in "$given"/*.zip; do unzip -q "$zip" -d "${zip%.zip}" && rm "$zip"; done
rm "$given/two/key.md"

# A copy under another name, or a part of a file, is found by its lines: the long lines of the
# pages, and the comments of the code. Other lines of code are too common.
{
    cat docs/instructor/*.md | grep '.\{70\}'
    cat docs/instructor/capstone/*.[ch] | grep '^/\* .\{70\}'
    head -qn 1 docs/instructor/capstone/bugs/*
} >"$scratch/secrets"
leaks() {
    find "$given" -path '*/docs/instructor*'
    LC_ALL=C grep -rlFf "$scratch/secrets" "$given" || true
}
succeeds leaks
printed_only ''
tail -n 20 docs/instructor/answers.md >"$given/lab1/notes.txt"
succeeds leaks
printed_only "$given/lab1/notes.txt"
echo 'instructor: the debugging exercise and the seeds work, and nothing secret is given out'
