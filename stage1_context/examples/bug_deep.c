/* A coroutine uses 1 MiB of a 128 KiB stack. With a guard, the program dies at the stack's end.
 * Without one, it goes on through the stacks of other coroutines. */
#include <err.h>
#include <stdio.h>
#include <weft/coro.h>

enum { COROUTINES = 32 };

static void descend(int kib)
{
    volatile char frame[8 << 10];
    frame[0] = 1;
    fprintf(stderr, "%d KiB deep\n", kib);
    if (kib < 1024)
        descend(kib + 8);
    frame[1] = frame[0]; /* so that the compiler keeps the frame until here */
}

static void start(void *arg)
{
    (void)arg;
    descend(8);
}

int main(void)
{
    /* Only the one in the middle runs. So it has neighbours, in whichever order stacks are laid. */
    weft_coro *coros[COROUTINES];
    for (int i = 0; i < COROUTINES; i++)
        if (!(coros[i] = weft_coro_create(start, NULL, 0)))
            err(1, "weft_coro_create");
    weft_coro_resume(coros[COROUTINES / 2]);
    puts("survived, and wrote over memory that belongs to something else");
    return 1;
}
