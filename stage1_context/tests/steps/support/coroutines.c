#include "coroutines.h"

#include <alloca.h>

weft_coro *create(void (*fn)(void *), void *arg, size_t stack_size)
{
    weft_coro *coro = weft_coro_create(fn, arg, stack_size);
    expect(coro, "weft_coro_create with a stack size of %zu failed with %s", stack_size,
           error_name(errno));
    return coro;
}

const char *state_name(enum weft_coro_state state)
{
    static const char *const names[] = {[WEFT_CORO_NEW] = "NEW",
                                        [WEFT_CORO_RUNNING] = "RUNNING",
                                        [WEFT_CORO_WAITING] = "WAITING",
                                        [WEFT_CORO_SUSPENDED] = "SUSPENDED",
                                        [WEFT_CORO_DONE] = "DONE"};
    return (unsigned)state < COUNT(names) ? names[state] : "no state";
}

void use_stack(size_t stack_size)
{
    enum { FOR_THE_RUNTIME = 4096, FOR_THE_TEST = 512, FOR_A_SANITIZER = 8192 };
    size_t size = stack_size - FOR_THE_RUNTIME - FOR_THE_TEST;
    if (test_is_instrumented())
        size -= FOR_A_SANITIZER;
    volatile char *bytes = alloca(size);
    while (size > 0)
        bytes[--size] = '#';
}

static void witness(void *arg)
{
    char kept[2048];
    fill_pattern(kept, sizeof kept, AS_NUMBER(arg));
    for (;;) {
        weft_coro_yield();
        expect(pattern_differs(kept, sizeof kept, AS_NUMBER(arg)) < 0,
               "the local variables of a coroutine were overwritten while it was suspended");
    }
}

weft_coro *start_witness(size_t stack_size)
{
    static atomic_int seed;
    weft_coro *coro = create(witness, AS_ARG(++seed), stack_size);
    weft_coro_resume(coro);
    return coro;
}
