#!/bin/sh
# Builds Weft with the flags that distributions use, installs it where no tool looks by itself, and
# uses it from CMake, Meson and C++.
# shellcheck disable=SC2046 # pkg-config's flags are meant to be split into words
set -eu
. common/tools/tests/expect.sh
prefix=$scratch/prefix
unset LD_LIBRARY_PATH

# hardened COMPILER TARGET...
hardened() {
    compiler=$1
    shift
    succeeds make -j"$(nproc)" CC="$compiler" BUILD="$scratch/$compiler" WERROR=1 \
        CFLAGS='-O2 -flto' CPPFLAGS='-D_FORTIFY_SOURCE=3 -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64' \
        PREFIX="$prefix" LDCONFIG=true "$@"
    succeeds nm --defined-only --extern-only "$scratch/$compiler/lib/libweft.a"
    case $output in *' panic'*) fail "with $compiler -flto, the archive exports inner names" ;; esac
}

hardened gcc check-abi
hardened clang check-abi install "$scratch/clang/stage1/selfcheck"
succeeds "$scratch/clang/stage1/selfcheck"

copy "$scratch/user" common/tools/tests/hooked.c common/tools/tests/sleeper.c \
    common/tools/tests/settings.cpp
cd "$scratch/user"
succeeds cc -shared -fPIC -o libsleeper.so sleeper.c

# Calls nothing of Weft, so only the flags in weft.pc can make the linker keep the library.
echo 'int main(void) { return 0; }' >empty.c

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEFT REQUIRED IMPORTED_TARGET weft)
foreach(name hooked empty)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PkgConfig::WEFT)
endforeach()
END
succeeds cmake -B cmake -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed
succeeds cmake --build cmake

cat >meson.build <<'END'
project('user', 'c')
executable('hooked', 'hooked.c', dependencies: dependency('weft'))
executable('empty', 'empty.c', dependencies: dependency('weft'))
executable('static', 'hooked.c', dependencies: dependency('weft', static: true))
END
succeeds meson setup meson --pkg-config-path="$prefix/lib/pkgconfig"
succeeds meson compile -C meson

for tool in cmake meson; do
    succeeds $tool/hooked
    succeeds readelf --dynamic $tool/empty
    printed '[libweft.so.0]'
done
succeeds meson/static
succeeds readelf --dynamic meson/static
case $output in *libweft.so*) fail 'the static program needs the shared library' ;; esac

export PKG_CONFIG_PATH="$prefix/lib/pkgconfig" LD_LIBRARY_PATH="$prefix/lib"
for compiler in 'g++ -std=c++11' 'clang++ -std=c++20'; do
    # shellcheck disable=SC2086 # a command and its flag
    succeeds $compiler -Wall -Wextra -Werror -o settings settings.cpp \
        $(pkg-config --cflags --libs weft)
    succeeds ./settings
done
