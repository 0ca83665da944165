#!/bin/sh
# Usage: handout.sh STAGE DEST [FROM]
# Writes the handout of a stage to the new folder DEST. FROM is an earlier handout, whose exercise
# files take the place of the reference ones in the earlier stages.
# shellcheck disable=SC2086 # $tasks is a list, and no name in the project has a space
set -eu
. common/lab/tasks.sh
. common/lab/folder.sh

choose_stage "$1"
from=$(expand_home "${3:-}")
begin_folder "$2" "../lab$stage"
earlier=$(printf '%s\n' stage[1-9]_* | head -n $((stage - 1)))

copy_code() {
    cp -R .clang-format .clang-tidy .devcontainer .gitignore Makefile common $earlier "$stage_dir" "$out"
    rm -rf "$out"/stage*/lab/*/bugs "$out"/stage*/tests/models "$out/common/tools/tests"
    rm -rf "$out"/stage*/mini "$out"/stage*/steps "$out"/stage*/README.md
    rm -rf "$out/common/abi" "$out/common/make/optional/abi.mk"
    rm -rf "$out/common/book" "$out/common/make/optional/book.mk"
    rm -r "$out"/common/lab/* "$out/common/make/optional/lab.mk" "$out/common/make/mini.mk"
    copy common/lab/grade.sh common/lab/tasks.sh common/lab/grader
    cp common/lab/handout/not_started.c "$out/common/src"
    cp common/lab/handout/not_started.h "$out/common/include/weft/internal"
    fill_in handout.mk >"$out/$stage_dir/lab/handout.mk"
    for file in $(exercise_files $tasks); do
        starter "$file" $tasks >"$out/$file"
    done
}

fill_in() {
    sed "s/@STAGE@/$stage/g; s/@STAGE_DIR@/$stage_dir/g" "common/lab/handout/$1.in"
}

carry_forward() {
    [ -n "$earlier" ] || die "stage $stage has no earlier stage to take from $from"
    [ -d "$from/${earlier%%[!a-z0-9_]*}/src" ] || die "$from is not a handout of a library lab"
    grep -qsxF "$(grep '^KERNEL :=' common/lab/handout/handout.mk.in)" "$from"/stage*/lab/handout.mk ||
        die "$from is a handout of the older kernel, and its files do not fit this one.
Nothing was written or changed. There are two ways to go on:
  1. Leave FROM out. The new handout then has the reference solution of the earlier stages.
  2. Finish the course on the older kernel, from its own checkout:
       git worktree add ../weft-older fb2196d
       make -C ../weft-older lab STAGE=$stage DEST='$(realpath -m -- "$dest")' FROM='$(realpath -- "$from")'"
    for dir in $earlier; do
        if [ ! -d "$from/$dir" ]; then
            echo "$dir: not in $from, so it is the reference"
            continue
        fi
        for file in $(exercise_files "$dir"/lab/[1-9]-*); do
            cp -- "$from/$file" "$out/$file"
        done
        echo "$dir: your own, from $from"
        own_cuts "$dir"/lab/[1-9]-* | while read -r _ file name _; do
            if grep -qF "not_started(\"$name\")" "$out/$file"; then
                echo "  $name in $file is not started, and stage $stage may need it"
            fi
        done
    done
}

write_readme() {
    fill_in README.md
    for task in $tasks; do
        functions=$(cuts "$task" | awk '{
            file = $2
            sub(/.*\//, "", file)
            printf "%s`%s` in [%s](%s)%s", (NR > 1 ? "<br>" : ""), $3, file, $2, ($4 ? " (on " $4 ")" : "")
        }')
        echo "| $(task_number "$task"). $(field "$task" title) | $(field "$task" points) |" \
            "$functions | [hints]($task/hints.md) |"
    done
}

# The last stage gets every page. The others get those that their lessons link to.
copy_docs() {
    if [ -d "$(echo stage$((stage + 1))_*)" ]; then
        copy docs/glossary.md
        copy_linked '\.md$'
        copy docs/building.md # last, because it links to the pages of every stage
        copy_linked '\.svg$'
    else
        cp -R docs "$out"
    fi
    cuts $tasks >"$scratch/cuts"
}

copy_code
[ -z "$from" ] || carry_forward
write_readme >"$out/README.md"
copy_docs
finish_folder
echo "The handout of stage $stage is in $(realpath -- "$dest"). Start with its README.md."
