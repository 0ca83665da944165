#!/bin/sh
# One round of this stage's part of `make bench`.
set -eu
. common/bench/lib.sh

on_first_core "$BUILD/stage4/bench/echo"
on_first_core "$BUILD/stage4/bench/lock"
