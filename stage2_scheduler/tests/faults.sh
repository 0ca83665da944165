# shellcheck shell=bash disable=SC2016,SC2154
# What `make check-faults` runs. common/faults/run.sh has the functions and variables.

sweep "$build/stage2/ten_fibers"
sweep "$build/stage2/search"
sweep "$build/stage2/imbalance"
