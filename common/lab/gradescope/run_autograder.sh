#!/bin/sh
# Gradescope runs this for each submission. It puts the exercise files, and nothing else, in a copy
# of its own handout, and writes one result for each task.
# shellcheck disable=SC2086 # $tasks is a list, and no name in the project has a space
set -u
export LC_ALL=C

root=$(realpath "${AUTOGRADER_ROOT:-/autograder}") || exit 1
cd "$root/source/handout" || exit 1
. common/lab/tasks.sh
choose_stage "$(sed -n 's/^HANDOUT := //p' stage*/lab/handout.mk)"
make_scratch
cp -a . "$scratch/handout" && cd "$scratch/handout" || exit 1

# Prints its input as a JSON string, cut to a length that a page can show. Only ASCII is kept.
json_string() {
    head -c 20000 | tr '\t' ' ' | tr -c '\n -~' '?' | sed 's/[\\"]/\\&/g' |
        awk 'BEGIN { printf "\"" } { printf "%s%s", (NR > 1 ? "\\n" : ""), $0 } END { printf "\"" }'
}

# submitted FIND_TEST...
submitted() {
    find "$root/submission" -type f ! -path '*/__MACOSX/*' "$@"
}

# A file is known by its path in the handout or, when uploaded on its own, by its name.
take() {
    found=$(submitted -path "*/$1")
    [ -n "$found" ] || found=$(submitted -name "${1##*/}")
    if [ -z "$found" ]; then
        echo "$1: not submitted, so the starter is graded"
    elif [ "$(printf '%s\n' "$found" | wc -l)" -gt 1 ]; then
        echo "$1: more than one file could be it, so the starter is graded; keep the handout's folders"
    else
        cat "$found" >"$1" && echo "$1: taken"
    fi
}

# result TASK
result() {
    number=$(task_number "$1") points=$(field "$1" points) score=0 status=failed
    if make grade TASK="$number" >"$scratch/report" 2>&1; then
        score=$points status=passed
    fi
    printf '{"name": %s, "score": %d, "max_score": %d, "status": "%s", "output": %s}' \
        "$(echo "$number. $(field "$1" title)" | json_string)" "$score" "$points" "$status" \
        "$(grep -avE '^(make(\[[0-9]+\])?: |Next: )' "$scratch/report" | json_string)"
}

notes=$(own_cuts $tasks | cut -d' ' -f2 | sort -u | while read -r file; do take "$file"; done)
{
    printf '{"output": %s, "tests": [' "$(printf '%s\n' "$notes" | json_string)"
    separator=''
    for task in $tasks; do
        printf '%s\n  %s' "$separator" "$(result "$task")"
        separator=,
    done
    printf '\n]}\n'
} >"$scratch/results.json"
mkdir -p "$root/results"
cp "$scratch/results.json" "$root/results/results.json"
