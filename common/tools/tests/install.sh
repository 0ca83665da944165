#!/bin/sh
# Installs the last commit from a tarball and from a clone, and uses it as a C programmer would.
# shellcheck disable=SC2046,SC2086 # pkg-config's flags are meant to be split into words
set -eu
. common/tools/tests/expect.sh
top=$PWD
jobs=-j$(nproc)

check_headers() {
    for header in "$1"/include/weft/*.h; do
        echo "#include <weft/${header##*/}>" >alone.c
        succeeds cc -std=c11 -Wall -Wextra -Werror -fsyntax-only $cflags alone.c
        succeeds c++ -Wall -Wextra -Werror -fsyntax-only $cflags -x c++ alone.c
    done
}

# names NM_ARGUMENT...: the names that a library exports, without their versions.
names() {
    nm --defined-only --extern-only "$@" | awk 'NF == 3 { sub(/@.*/, "", $3); print $3 }' | sort -u
}

check_exports() {
    names --dynamic "$(cc -print-file-name=libc.so.6)" >libc.names
    names --dynamic "$1/lib/libweft.so" >shared.names
    names "$1/lib/libweft.a" >static.names
    succeeds diff shared.names static.names
    succeeds grep -x weft_run shared.names
    output=$(comm -23 shared.names libc.names | sed '/^weft_/d')
    printed_only ''

    # C++ must find every exported function under its C name, through the one header.
    {
        echo '#include <weft/weft.h>'
        sed -n 's/^weft_.*/auto *use_& = \&&;/p' shared.names
        echo 'int main() {}'
    } >all.cpp
    succeeds c++ $cflags -o all all.cpp $shared
    succeeds readelf --dynamic all
    printed '[libweft.so.0]'
}

# check_hello FLAGS...
check_hello() {
    succeeds cc $cflags -o hello hello.c "$@"
    : >hello.log
    timeout 30 ./hello 127.0.0.1:0 >hello.log 2>&1 &
    server=$!
    until address=$(grep -om1 '127\.0\.0\.1:[0-9][0-9]*' hello.log); do
        kill -0 $server 2>/dev/null || fail "the hello server did not listen: $(cat hello.log)"
        sleep 0.05
    done
    output=$(curl --silent --show-error --fail --noproxy '*' "http://$address/" 2>&1) || true
    kill $server
    wait $server 2>/dev/null || true
    printed ello
}

# check_hooks FLAGS...: the flags work after the sources, and before them too.
check_hooks() {
    succeeds cc $cflags -Wl,--as-needed -o hooked hooked.c "$@"
    succeeds ./hooked
    succeeds cc $cflags -Wl,--as-needed -o hooked "$@" hooked.c
    succeeds ./hooked
}

# check_installed PREFIX
check_installed() {
    export PKG_CONFIG_LIBDIR="$1/lib/pkgconfig"
    cflags=$(pkg-config --cflags weft)
    shared=$(pkg-config --libs weft)
    static="-Wl,-Bstatic $(pkg-config --libs --static weft) -Wl,-Bdynamic"
    check_headers "$1"
    check_exports "$1"

    # The loader cannot find the shared library yet, so these really use the archive.
    unset LD_LIBRARY_PATH
    check_hooks $static
    check_hello $static
    for program in "$1"/bin/*; do
        fails_with "${program##*/}" timeout 30 "$program" --no-such-flag
        case $output in *'shared libraries'*) fail "$output" ;; esac
    done

    export LD_LIBRARY_PATH="$1/lib"
    check_hooks $shared
    check_hello $shared
}

# check_gone FOLDER
check_gone() {
    succeeds find "$1" -mindepth 1 \( ! -type d -o -name '*weft*' \)
    printed_only ''
}

succeeds make dist BUILD="$scratch"
copy "$scratch" stage5_http/examples/hello.c common/tools/tests/hooked.c common/tools/tests/sleeper.c
cd "$scratch"
succeeds cc -shared -fPIC -o libsleeper.so sleeper.c

# From the tarball, into a prefix.
mkdir unpacked
tar -xf weft-*.tar.gz -C unpacked --strip-components=1
succeeds make -C unpacked "$jobs" install PREFIX="$scratch/prefix" LDCONFIG=true
succeeds make -C unpacked clean
check_installed "$scratch/prefix"
succeeds make -C unpacked uninstall PREFIX="$scratch/prefix" LDCONFIG=true
check_gone prefix

# From a clone, as a packager does it: into a staging folder, and from there to the prefix.
succeeds git clone --quiet "$top" clone
set -- PREFIX="$scratch/packaged" DESTDIR="$scratch/staging" CFLAGS=-O0
succeeds make -C clone "$jobs" install "$@"
[ ! -e packaged ] || fail 'install wrote outside DESTDIR'
cp -R "staging$scratch/packaged" packaged
succeeds make -C clone uninstall "$@"
check_gone "staging$scratch"
check_installed "$scratch/packaged"
