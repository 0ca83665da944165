# shellcheck shell=sh disable=SC2154 # $scratch comes from tasks.sh
# Writing a folder for students. It is put together in $out, so a failure leaves nothing behind.

# begin_folder DEST EXAMPLE: sets $dest and $out.
begin_folder() {
    dest=$(expand_home "$1") top=$PWD
    [ -n "$dest" ] || usage "name a new folder, as in DEST=$2"
    if [ -e "$dest" ] && ! { [ -d "$dest" ] && [ -z "$(ls -A -- "$dest")" ]; }; then
        die "$dest already exists, and nothing in it was changed; choose a new DEST"
    fi
    make_scratch
    out=$scratch/folder
    mkdir "$out"
    : >"$scratch/cuts"
}

# copy PATH...: copies files and folders to the same place in the student's folder.
copy() {
    cp -R --parents "$@" "$out"
}

pages() {
    LC_ALL=C awk -f "$top/common/tools/markdown.awk" -f "$top/common/lab/pages.awk" "$@"
}

# copy_linked PATTERN [EXCEPTION]: copies what the pages so far link to in docs/, if it matches.
copy_linked() {
    (cd "$out" && find . -name '*.md' | while read -r page; do pages -v links=1 "$page"; done) |
        grep "^docs/.*$1" | grep -vxF "${2:-}" | sort -u | while read -r file; do
        [ ! -f "$file" ] || copy "$file"
    done
}

# Fits the pages to what the folder holds, and moves it into place.
finish_folder() {
    cd "$out" || exit 1
    rm -rf docs/instructor # model answers, which a link or a copy of all docs may have brought
    find . \( -name '*~' -o -name '*.orig' -o -name '*.rej' -o -name '.*.sw?' \) -delete
    find . | sed 's|^\./||' >"$scratch/files"
    grep '\.md$' "$scratch/files" | while read -r page; do
        pages -v cuts="$scratch/cuts" -v files="$scratch/files" "$page" >"$scratch/page"
        cp "$scratch/page" "$page"
    done
    cd "$top" || exit 1
    mkdir -p -- "$dest"
    cp -R -- "$out/." "$dest"
}
