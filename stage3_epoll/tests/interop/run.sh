#!/bin/sh
# Usage: run.sh BUILD
# Shows that weft-echo serves 10,000 connections at once, to a client of plain blocking sockets.
set -eu

timeout 120 "${1:?usage: run.sh BUILD}/stage3/bench/crowd"
echo 'ok: weft-echo served 10,000 connections at once'
