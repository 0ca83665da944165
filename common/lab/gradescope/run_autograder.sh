#!/bin/sh
# Gradescope runs this for each submission. It puts the files that a student writes, and nothing
# else, in a copy of its own handout, and writes one result for each task.
# shellcheck disable=SC2086 # $tasks is a list, and no name in the project has a space
set -u
export LC_ALL=C

root=$(realpath "${AUTOGRADER_ROOT:-/autograder}") || exit 1
cd "$root/source/handout" || exit 1
. common/lab/tasks.sh

setting() {
    tr -d '\r' <"$root/source/settings.txt" | sed -n "s/^$1: *//p"
}

round=$(setting round) stages=$(setting stages) FIRST_SEED=$(setting 'first seed')
export FIRST_SEED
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

# take_mini STAGE_FOLDER: takes the sources in its mini/, if the submission has exactly one.
take_mini() {
    found=$(find "$root/submission" -type d -path "*/$1/mini" ! -path '*/__MACOSX/*' ! -path "*/obj/$1/mini")
    if [ -z "$found" ]; then
        echo "$1/mini: not submitted; submit your folder as a zip, so that it keeps its folders"
    elif [ "$(printf '%s\n' "$found" | wc -l)" -gt 1 ]; then
        echo "$1/mini: submitted more than once, so none is taken"
    else
        rm -r "${1:?}"/mini/*
        # A name goes into make's rules, so it may hold only harmless characters.
        (cd "$found" && find . -type f -regex '[A-Za-z0-9_./-]*\.\(c\|h\|S\|inc\)' \
            -exec cp --parents -t "$scratch/handout/$1/mini" {} +)
        echo "$1/mini: took $(find "$1/mini" -type f -printf '%P\n' | sort | xargs)"
    fi
}

take_files() {
    if [ "$round" = steps ]; then
        for dir in stage[1-9]_*; do take_mini "$dir"; done
    else
        choose_stage "$stages"
        own_cuts $tasks | cut -d' ' -f2 | sort -u | while read -r file; do take "$file"; done
    fi
}

# result NAME POINTS_IF_PASSED POINTS_IF_FAILED MAKE_OPTION: adds one result, and adds to $total.
result() {
    score=$2 status=passed
    make grade "$4" >"$scratch/report" 2>&1 || score=$3 status=failed failed=yes
    total=$((total + score))
    printf '%s\n  {"name": %s, "score": %d, "max_score": %d, "status": "%s", "output": %s}' \
        "$separator" "$(echo "$1" | json_string)" "$score" "$2" "$status" \
        "$(grep -avE '^(make(\[[0-9]+\])?: |Next: )' "$scratch/report" | json_string)"
    separator=,
}

results() {
    for number in $stages; do
        choose_stage "$number" "$round"
        for task in $tasks; do
            number=$(task_number "$task") title=$(field "$task" title) points=$(field "$task" points)
            if [ "$round" = steps ]; then
                result "$stage.$number $title" "$points" 0 STEP="$stage.$number"
            else
                result "$number. $title" "$points" 0 TASK="$number"
            fi
        done
    done
    if [ "$round" = lab ] && [ -z "$failed" ]; then
        . common/lab/grader/lab.sh
        result "The stage's whole suite and its races" 0 "-$suite_points" TASK=suite
    fi
}

total=0 separator='' failed=''
{
    printf '{"output": %s, "tests": [' "$(take_files | json_string)"
    results
    printf '\n], "score": %d}\n' "$total"
} >"$scratch/results.json"
mkdir -p "$root/results"
cp "$scratch/results.json" "$root/results/results.json"
