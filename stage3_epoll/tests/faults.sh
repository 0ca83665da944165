# shellcheck shell=bash disable=SC2016,SC2154
# What `make check-faults` runs. common/faults/run.sh has the functions and variables.

sweep "$build/stage3/offload"
sweep "$build/stage3/ticker"

talk='printf "one\n%0999d\n" 2 | weft-frames --connect 127.0.0.1:$PORT'
sweep 'weft-echo --listen 127.0.0.1:0 --workers 1 --timeout 60' "$talk"
sweep 'weft-frames --listen 127.0.0.1:0 --workers 1 --timeout 60' "$talk"

# One byte there and back, by bash's own sockets.
byte="bash -c 'exec 3<>/dev/PROTOCOL/127.0.0.1/\$PORT && printf 1 >&3 && read -rN1 -t2 <&3'"
sweep "$build/stage3/fiber_per_connection" "${byte/PROTOCOL/tcp}"
sweep "$build/stage3/udp_echo" "${byte/PROTOCOL/udp}"

peer weft-frames --listen 127.0.0.1:0
printf 'one\ntwo\n' >"$scratch/lines"
sweep "weft-frames --connect 127.0.0.1:$port <$scratch/lines"
