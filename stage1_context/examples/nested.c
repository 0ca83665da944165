/* A coroutine resumes another. Each yield goes back to whoever resumed. */
#include <stdio.h>
#include <weft/coro.h>

static void inner(void *arg)
{
    (void)arg;
    puts("inner: first turn");
    weft_coro_yield();
    puts("inner: second turn");
}

static void outer(void *other)
{
    puts("outer: starts");
    weft_coro_resume(other);
    puts("outer: yields");
    weft_coro_yield();
    puts("outer: ends");
}

int main(void)
{
    weft_coro *b = weft_coro_create(inner, NULL, 0);
    weft_coro *a = weft_coro_create(outer, b, 0);
    if (!a || !b) {
        perror("weft_coro_create");
        return 1;
    }
    weft_coro_resume(a);
    puts("main: in between");
    weft_coro_resume(b);
    weft_coro_resume(a);
    weft_coro_destroy(a);
    weft_coro_destroy(b);
    return 0;
}
