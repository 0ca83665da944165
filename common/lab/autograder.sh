#!/bin/sh
# Usage: autograder.sh steps|lab STAGE FOLDER
# Packs a Gradescope autograder in the folder: two scripts, their settings and a student's folder.
# For the steps, an empty STAGE means all stages.
set -eu
. common/lab/tasks.sh

round=$1 seed=${FIRST_SEED:-1}
case $seed in
*[!0-9]* | 0* | ??????????*) usage "FIRST_SEED is a number from 1 to 999999999" ;;
esac
make_scratch
if [ "$round" = steps ]; then
    [ -z "$2" ] || choose_stage "$2" steps
    common/lab/start.sh "$scratch/handout" >/dev/null
    zip=autograder-mini${2:+-stage$2}.zip
else
    common/lab/handout.sh "$2" "$scratch/handout" >/dev/null
    zip=autograder-stage$2.zip
fi
printf '%s\n' "round: $round" "stages: ${2:-$(all_stages | xargs)}" "first seed: $seed" >"$scratch/settings.txt"
cp common/lab/gradescope/setup.sh "$scratch"
cp common/lab/gradescope/run_autograder.sh "$scratch/run_autograder"
(cd "$scratch" && zip -qr autograder.zip setup.sh run_autograder settings.txt handout)
mkdir -p "$3"
mv "$scratch/autograder.zip" "$3/$zip"
echo "packed $3/$zip"
