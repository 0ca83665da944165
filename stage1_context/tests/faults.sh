# shellcheck shell=bash disable=SC2016,SC2154
# What `make check-faults` runs. common/faults/run.sh has the functions and variables.

sweep "$build/stage1/hanoi"
sweep "$build/stage1/nested"
sweep "$build/stage1/selfcheck"
