# shellcheck shell=bash disable=SC2016,SC2154
# What `make check-faults` runs. common/faults/run.sh has the functions and variables.

mkdir "$scratch/root"
echo small >"$scratch/root/small.txt"
head -c 100000 /dev/zero >"$scratch/root/large.bin"

flags='--silent --fail --fail-early --noproxy "*"'
get="curl $flags" site='http://127.0.0.1:$PORT'
sweep "weft-httpd --listen 127.0.0.1:0 --workers 2 --status --root $scratch/root" \
    "$get $site/hello $site/static/small.txt $site/static/large.bin $site/_/status $site/_/metrics \
        --next $flags --data-binary @$scratch/root/large.bin $site/echo &&
    $build/stage5/ws_talk ws://127.0.0.1:\$PORT/ws hello"
sweep 'weft-httpd --config stage5_http/examples/httpd.yaml --print-config'
sweep "$build/stage5/hello 127.0.0.1:0" "$get $site/?name=you"
sweep "$build/stage5/upload 127.0.0.1:0" "$get -F note=hi -F files=@$scratch/root/large.bin $site/"
sweep "$build/stage5/app --listen 127.0.0.1:0" "$get $site/items/7 $site/offers/7 $site/primes/100"
sweep 'weft-rpc serve --listen 127.0.0.1:0 --workers 2' \
    'weft-rpc call --timeout 2000 127.0.0.1:$PORT echo hello'
sweep 'weft-yaml stage5_http/examples/httpd.yaml'
sweep "$build/stage5/bytes $scratch/record"
sweep "$build/stage5/logging $scratch/log"
sweep "$build/stage5/rpc"
sweep "$build/stage5/greeter --config stage5_http/examples/greeter.yaml --name Ada --print-config"

peer weft-httpd --listen 127.0.0.1:0 --root "$scratch/root"
sweep "$build/stage5/fetch http://127.0.0.1:$port/hello http://127.0.0.1:$port/static/large.bin"
sweep "$build/stage5/ws_talk ws://127.0.0.1:$port/ws hello world"
sweep "weft-httpd --listen 127.0.0.1:0 --workers 1 --proxy /=127.0.0.1:$port" \
    "$get $site/static/small.txt $site/static/large.bin"

printf 'files: {/static: %s}\nproxy: {/up: "127.0.0.1:%s"}\n' "$scratch/root" "$port" \
    >"$scratch/reloaded.yaml"
sweep "weft-httpd --listen 127.0.0.1:0 --workers 1 --config $scratch/reloaded.yaml" \
    "kill -HUP \$PID && sleep 0.1 && $get $site/static/small.txt"

peer weft-rpc serve --listen 127.0.0.1:0
sweep "weft-rpc call 127.0.0.1:$port echo hello"
