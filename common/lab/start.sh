#!/bin/sh
# Usage: start.sh DEST
# Writes the folder in which a student builds the mini. It copies only what it names, so that no
# new file of the repository can give a solution away.
# shellcheck disable=SC2046 # no name in the project has a space
set -eu
. common/lab/tasks.sh
. common/lab/folder.sh

copy_tools() {
    copy .clang-format .devcontainer .gitignore common/check common/tools/setup.sh \
        common/make/mini.mk common/make/options.mk common/make/stage.mk common/make/steps.mk
    for name in catch-up.sh grade.sh grader help.txt runtime.sh symbols.awk tasks.sh compare; do
        copy "common/lab/$name"
    done
    copy common/races/*.[ch] common/races/*.mk
    rm "$out/common/lab/grader/lab.sh"
    cp common/lab/start/Makefile.in "$out/Makefile"
}

# copy_example FILE: with the headers of its folder that it includes.
copy_example() {
    copy "$1"
    sed -n 's/^#include "\(.*\)".*/\1/p' "$1" | while read -r header; do
        copy_example "${1%/*}/$header"
    done
}

copy_stage() {
    copy "$stage_dir/README.md" "$stage_dir/Makefile" "$stage_dir/steps/include" "$stage_dir/tests/steps"
    copy $(find "$stage_dir"/steps/[1-9]-* -maxdepth 1 -type f)
    cp -R "$stage_dir/steps/starter" "$out/$stage_dir/mini"
    # Not every stage has a primer, programs that the primer builds by hand, or a capstone.
    for path in "$stage_dir/primer.md" "$stage_dir"/examples/*/ "$stage_dir/capstone"; do
        [ ! -e "$path" ] || copy "$path"
    done
    mkdir -p "$out/$stage_dir/examples"
    for task in $tasks; do
        echo "| $stage.$(task_number "$task") | [$(field "$task" title)]($stage_dir/README.md) |" \
            "$(field "$task" points) | [$stage_dir/mini]($stage_dir/mini) |"
    done >>"$out/README.md"
}

begin_folder "$1" ../my-weft
copy_tools
cp common/lab/start/README.md.in "$out/README.md"
for number in $(all_stages); do
    choose_stage "$number" steps
    copy_stage
done
awk -f common/lab/examples.awk stage*/steps/include/weft/*.h stage*/examples/*.c |
    while read -r example; do copy_example "$example"; done
copy docs/glossary.md
copy_linked '\.md$' docs/api.md
copy_linked '\.svg$'
finish_folder
echo "Your folder for the course is $(realpath -- "$dest"). Start with its README.md."
