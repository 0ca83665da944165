#!/bin/sh
# Tests the make rules on a project of a few lines: what is built again, and what makes the tests,
# the linters and the sanitizers fail.
set -eu
. common/tools/tests/expect.sh

copy "$scratch" Makefile .clang-format .clang-tidy common
cd "$scratch"
stage=stage1_small
mkdir -p $stage/src $stage/examples $stage/tests $stage/bench
echo '#define STATUS 0' >$stage/src/status.h
printf '#include "status.h"\nint status = STATUS;\n' >$stage/src/status.c
echo 'extern int status; int main(void) { return status; }' >$stage/examples/show.c

# Files are compared by time, which may be coarser than this script is quick.
age() {
    find . -type f -exec touch -d '1 minute ago' {} +
}

succeeds make -j2
succeeds build/stage1/show
succeeds make --question

age
echo '#define STATUS 3' >$stage/src/status.h
succeeds make
case $output in *examples/show.o*) fail "a header rebuilt a file that does not include it" ;; esac
fails_with '' build/stage1/show

for option in CFLAGS=-O0 CPPFLAGS=-DOTHER LDFLAGS=-s CC=gcc LINK=shared CONTEXT=other; do
    succeeds make stage1
    age
    succeeds make stage1 "$option"
    printed src/status.o
    succeeds make stage1 "$option" --question
done

succeeds make
age
mv $stage/src/status.c .
fails_with 'undefined reference' make
mv status.c $stage/src

# The benchmark harness: the median, the lowest and the highest.
cat >$stage/bench/figures.c <<'END'
#include "bench.h"
int main(void)
{
    bench_report("odd", "ns", (double[]){9, 1, 2}, 3);
    bench_report("even", "B", (double[]){8, 1, 2, 3}, 4);
    return bench_page_table_bytes() <= 0 || bench_resident_bytes() <= bench_page_table_bytes();
}
END
succeeds make
succeeds build/stage1/bench/figures
output=$(echo "$output" | xargs)
printed_only 'odd 2.00 ns 1.00 9.00 even 2.50 B 1.00 8.00'

# The linters.
echo 'int  spaced;' >bad.c
fails_with 'clang-format' make lint FILES=bad.c
echo 'int read_null(void) { int *none = 0; return *none; }' >bad.c
succeeds make format FILES=bad.c
fails_with 'NullDereference' make lint FILES=bad.c
printf '#!/bin/sh\ncd somewhere\n' >bad.sh
fails_with 'SC2164' make lint FILES=bad.sh

# The tests, and the tools that watch them. The faults are in a child whose fate the test ignores.
cat >$stage/examples/faulty.c <<'END'
#include <pthread.h>
#include <stdlib.h>
static volatile int shared = 2147483647;
static void *race(void *unused) { shared = 1; return unused; }
int main(void)
{
    shared++;
    pthread_t thread;
    pthread_create(&thread, NULL, race, NULL);
    shared = 2;
    pthread_join(thread, NULL);
    char *volatile freed = malloc(1);
    free(freed);
    return *freed;
}
END
cat >$stage/tests/small.c <<'END'
#include "harness.h"
TEST(sound) { ck_assert_int_eq(run_command("$TEST_BUILD/stage1/show").status, 3); }
TEST(wrong) { ck_assert_int_eq(1, 2); }
TEST(leaky) { for (int i = 0; i < 9; i++) ck_assert_str_ne(strdup(test_dir()), ""); }
TEST(careless) { run_command("$TEST_BUILD/stage1/faulty"); }
END
unset WERROR
fails_with 'make setup test' env PKG_CONFIG_LIBDIR=/nowhere make test
[ "$(echo "$output" | wc -l)" = 1 ] || fail "more than one line: $output"
fails_with '3 passed, 1 failed' make -j2 setup test
fails_with 'no test matches' make test TEST=misspelt
succeeds make -j2 sanitize TEST=sound
fails_with 'heap-use-after-free' make sanitize-address TEST=careless
printed 'signed integer overflow'
fails_with 'detected memory leaks' make sanitize-address TEST=leaky
fails_with 'data race' make sanitize-thread TEST=careless
fails_with 'Invalid read' make sanitize-valgrind TEST=careless
