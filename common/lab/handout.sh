#!/bin/sh
# Usage: handout.sh STAGE DEST [FROM]
# Writes the handout of a stage to the new folder DEST. FROM is an earlier handout, whose exercise
# files take the place of the reference ones in the earlier stages.
# shellcheck disable=SC2086 # $tasks is a list, and no name in the project has a space
set -eu
. common/lab/tasks.sh

# Not every shell expands the ~ in DEST=~/lab.
expand_home() {
    case $1 in
    \~/*) echo "$HOME${1#?}" ;;
    *) echo "$1" ;;
    esac
}

choose_stage "$1"
dest=$(expand_home "$2") from=$(expand_home "${3:-}") top=$PWD
[ -n "$dest" ] || { echo "name a new folder for the handout, as in DEST=../lab$stage" >&2 && exit 2; }
if [ -e "$dest" ] && ! { [ -d "$dest" ] && [ -z "$(ls -A -- "$dest")" ]; }; then
    die "$dest already exists, and nothing in it was changed; choose a new DEST"
fi
make_scratch
out=$scratch/handout
earlier=$(printf '%s\n' stage[1-9]_* | head -n $((stage - 1)))

copy_code() {
    mkdir "$out"
    cp -R .clang-format .clang-tidy .gitignore Makefile common $earlier "$stage_dir" "$out"
    rm -rf "$out"/stage*/lab/*/bugs "$out"/stage*/tests/models "$out/common/tools/tests"
    find "$out" \( -name '*~' -o -name '*.orig' -o -name '*.rej' -o -name '.*.sw?' \) -delete
    rm -r "$out"/common/lab/* "$out/common/make/optional/lab.mk"
    cp common/lab/grade.sh common/lab/tasks.sh "$out/common/lab"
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
    [ -d "$from/${earlier%%[!a-z0-9_]*}" ] || die "$from is not a handout"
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

pages() {
    LC_ALL=C awk -f "$top/common/tools/markdown.awk" -f "$top/common/lab/pages.awk" "$@"
}

# copy_linked PATTERN: copies what the pages so far link to in docs/, if it matches.
copy_linked() {
    (cd "$out" && find . -name '*.md' | while read -r page; do pages -v links=1 "$page"; done) |
        grep "^docs/.*$1" | sort -u | while read -r file; do
        [ ! -f "$file" ] || cp --parents "$file" "$out"
    done
}

# The last stage gets every page. The others get those that their lessons link to.
copy_docs() {
    if [ -d "$(echo stage$((stage + 1))_*)" ]; then
        cp --parents docs/building.md docs/glossary.md "$out"
        copy_linked '\.md$'
        copy_linked '\.svg$'
    else
        cp -R docs "$out"
    fi
    cuts $tasks >"$scratch/cuts"
    cd "$out"
    find . | sed 's|^\./||' >"$scratch/files"
    grep '\.md$' "$scratch/files" | while read -r page; do
        pages -v cuts="$scratch/cuts" -v files="$scratch/files" "$page" >"$scratch/page"
        cp "$scratch/page" "$page"
    done
    cd "$top"
}

copy_code
[ -z "$from" ] || carry_forward
write_readme >"$out/README.md"
copy_docs
mkdir -p -- "$dest"
cp -R -- "$out/." "$dest"
echo "The handout of stage $stage is in $(realpath -- "$dest"). Start with its README.md."
