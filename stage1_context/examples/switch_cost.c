/* Measures what one switch costs. */
#include <err.h>
#include <stdio.h>
#include <time.h>
#include <weft/coro.h>

enum { ROUNDS = 100000 };

static void yield_for_ever(void *arg)
{
    (void)arg;
    for (;;)
        weft_coro_yield();
}

int main(void)
{
    weft_coro *coro = weft_coro_create(yield_for_ever, NULL, 0);
    if (!coro)
        err(1, "weft_coro_create");
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < ROUNDS; i++)
        weft_coro_resume(coro); /* two switches: there and back */
    clock_gettime(CLOCK_MONOTONIC, &end);
    long ns = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
    printf("%ld ns for each switch\n", ns / (2 * ROUNDS));
    weft_coro_destroy(coro);
    return 0;
}
