# shellcheck shell=bash disable=SC2016,SC2154
# What `make check-faults` runs. common/faults/run.sh has the functions and variables.

sweep "$build/stage4/pitfall_mutex"
sweep "$build/stage4/pitfall_migration"
