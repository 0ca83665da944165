#!/bin/sh
# Usage: autograder.sh STAGE FOLDER
# Packs a stage's Gradescope autograder in the folder: two scripts and a handout.
set -eu
. common/lab/tasks.sh

choose_stage "$1"
make_scratch
common/lab/handout.sh "$stage" "$scratch/handout" >/dev/null
cp common/lab/gradescope/setup.sh "$scratch"
cp common/lab/gradescope/run_autograder.sh "$scratch/run_autograder"
(cd "$scratch" && zip -qr autograder.zip setup.sh run_autograder handout)
mkdir -p "$2"
mv "$scratch/autograder.zip" "$2/autograder-stage$stage.zip"
echo "packed $2/autograder-stage$stage.zip"
