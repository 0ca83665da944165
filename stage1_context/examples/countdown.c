/* Two coroutines count down. Each keeps its place while main runs the other. */
#include <err.h>
#include <stdio.h>
#include <weft/coro.h>

static void count_down(void *name)
{
    for (int left = 3; left > 0; left--) {
        printf("%s %d\n", (char *)name, left);
        weft_coro_yield();
    }
}

int main(void)
{
    weft_coro *red = weft_coro_create(count_down, "red", 0);
    weft_coro *blue = weft_coro_create(count_down, "blue", 0);
    if (!red || !blue)
        err(1, "weft_coro_create");
    while (weft_coro_state(blue) != WEFT_CORO_DONE) {
        weft_coro_resume(red);
        weft_coro_resume(blue);
    }
    weft_coro_destroy(red);
    weft_coro_destroy(blue);
    return 0;
}
