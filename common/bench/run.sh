#!/bin/sh
# Usage: run.sh BUILD ROUNDS ROUND_SCRIPT...
# Runs the scripts in turn, ROUNDS times, so that a change in the machine's mood falls on every
# contender alike. Writes a table and a plot to BUILD/bench.
set -eu

BUILD=$(cd "$1" && pwd)
SCRATCH=$(mktemp -d)
export BUILD SCRATCH
trap 'rm -rf "$SCRATCH"' EXIT
rounds=$2
shift 2

out=$BUILD/bench
mkdir -p "$out"
: >"$out/samples.txt"
for round in $(seq "$rounds"); do
    echo "round $round of $rounds" >&2
    for script; do
        ROUND=$round "$script" >>"$out/samples.txt"
    done
done

awk -f common/bench/summary.awk "$out/samples.txt" >"$out/summary.txt"
awk -f common/bench/plot.awk "$out/summary.txt" >"$out/results.svg"
awk -f common/bench/table.awk "$out/summary.txt" | tee "$out/results.md"
echo "The table, a plot and the samples are in $out." >&2
