#!/bin/bash
# Usage: run.sh FOLDER SECONDS SOURCE...
# Runs the fuzz target that was built in FOLDER from each source. The inputs that reach new code
# gather in FOLDER/corpus, so a run goes on from where the last one stopped.
set -u

folder=$1 seconds=$2 status=0
shift 2
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "FUZZ_SECONDS must be a whole number above 0, not '$seconds'" >&2
    exit 2
fi

# Each line of a .seeds file is one input, with escapes such as \r, \n and \x00.
sow() {
    local seed count=0
    while IFS= read -r seed; do
        count=$((count + 1))
        printf '%b' "$seed" >"$2/seed$count"
    done <"$1"
}

for source; do
    name=$(basename "$source" .c)
    corpus=$folder/corpus/$name log=$folder/$name.log
    mkdir -p "$corpus"
    [[ ! -f ${source%.c}.seeds ]] || sow "${source%.c}.seeds" "$corpus"
    if "$folder/bin/fuzz-$name" -max_total_time="$seconds" -timeout=60 -print_final_stats=1 \
        -artifact_prefix="$folder/$name-" "$corpus" >"$log" 2>&1; then
        awk -v name="$name" '/number_of_executed_units/ { print name ": " $2 " inputs passed" }' "$log"
    else
        grep -v '^#[0-9]' "$log"
        echo "$name: FAILED; to repeat it, give the saved input to $folder/bin/fuzz-$name"
        status=1
    fi
done
exit $status
