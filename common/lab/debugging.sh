#!/bin/sh
# Usage: debugging.sh DEST STUDENTS SECRET [STAGE]
# Writes DEST/students/NAME for each student, with the reference mini and one planted bug, and the
# instructor's DEST/key.md. STUDENTS is a number, or a file with one name on each line. SECRET
# shuffles the bugs, and the student on line N gets bug N. With STAGE, the bugs are of that stage,
# and the later stages stay empty.
set -eu
export LC_ALL=C
. common/lab/tasks.sh
. common/lab/folder.sh

students_max=1000
students=$(expand_home "$2") secret=$3 only=${4:-}
example='as in: make debugging DEST=../debugging STUDENTS=names.txt SECRET=autumn'

# Prints a folder's name for each student. Bytes outside ASCII stay, so any alphabet works.
list_students() {
    case $students in
    '') usage "give a number of students or a file of names, $example" ;;
    *[!0-9]*)
        [ -f "$students" ] || die "$students is neither a number nor a file"
        [ "$(tr -cd '\000' <"$students" | wc -c)" = 0 ] || die "$students is not text; save it as UTF-8"
        sed '1s/^\xef\xbb\xbf//' <"$students" | tr '\r' '\n' | tr -cs '\n0-9A-Za-z@.\200-\377-' _ |
            sed 's/^[_.-]*//; s/_*$//; /^$/d'
        ;;
    *) seq "$students" | head -n $((students_max + 1)) ;;
    esac
}

check_students() {
    if [ "$count" -lt 1 ] || [ "$count" -gt $students_max ]; then
        die "there must be 1 to $students_max students"
    fi
    ! grep -q '.\{201\}' "$scratch/names" || die "a name in $students has over 200 bytes"
    # On macOS and Windows, folders whose names differ only in letter case are the same.
    twice=$(sort -f "$scratch/names" | uniq -di | head -n 1)
    [ -z "$twice" ] || die "two students would get the folder $twice; make their names differ"
}

# Sorting by a hash is a shuffle that comes out the same on every machine.
shuffle_bugs() {
    for bug in stage["${only:-123456789}"]_*/steps/*/bugs/*.patch; do
        echo "$(printf '%s\n' "$secret" "$bug" | sha256sum | cut -c1-16) $bug"
    done | sort | cut -d' ' -f2
}

write_template() {
    common/lab/start.sh "$scratch/template" >/dev/null
    for dir in stage[1-"${only:-9}"]_*; do
        rm -r "$scratch/template/$dir/mini"
        cp -R "$dir/mini" "$scratch/template/$dir"
    done
    sed "s/@SCOPE@/${only:+ STAGE=$only}/" common/lab/debugging.md.in >"$scratch/template/README.md"
}

# write_student NAME BUG
write_student() {
    folder=$out/students/$1
    cp -R "$scratch/template" "$folder"
    GIT_CEILING_DIRECTORIES=$out/students git -C "$folder" apply "$top/$2" || die "$2 does not apply"
}

# key_entry NAME BUG
key_entry() {
    task=${2%/bugs/*}
    step=$(echo "$2" | cut -c6).$(task_number "$task")
    # shellcheck disable=SC2016 # the backquotes are Markdown
    printf '\n## %s\n\n%s\n\nStep %s, `%s`. To see it: `make grade STEP=%s TEST=%s`\n\n```diff\n%s\n```\n' \
        "$1" "$(head -n 1 "$2")" "$step" "$2" "$step" "$(sed -n '2s/^test: *//p' "$2")" \
        "$(sed '1,2d; /^diff /d' "$2")"
}

[ -z "$only" ] || choose_stage "$only" steps
begin_folder "$1" ../debugging
[ -n "$secret" ] || usage "give a SECRET that your students do not know, $example"
list_students >"$scratch/names"
count=$(wc -l <"$scratch/names")
check_students
shuffle_bugs >"$scratch/bugs"
bugs=$(wc -l <"$scratch/bugs")
write_template

mkdir "$out/students"
printf '%s\n' '# Key of the debugging exercise' '' \
    'Keep this from the students. Lines with "-" are the right code, and lines with "+" the bug.' >"$out/key.md"
number=0
while read -r name; do
    bug=$(sed -n "$((number % bugs + 1))p" "$scratch/bugs")
    write_student "$name" "$bug"
    key_entry "$name" "$bug" >>"$out/key.md"
    number=$((number + 1))
done <"$scratch/names"

# All files get the same time, or the newest one would show where the bug is.
find "$out" -exec touch -r "$scratch/names" {} +
mkdir -p -- "$dest"
cp -R --preserve=timestamps -- "$out/." "$dest"
[ "$count" -le "$bugs" ] || echo "There are $bugs bugs for $count students, so some students have the same one."
echo "Give each student one folder of $(realpath -- "$dest")/students. Keep key.md, which is beside it."
