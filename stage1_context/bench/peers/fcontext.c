/* Boost.Context's switch, in the same loop as ../switch.c. Its two functions have C linkage. */
#include <bench.h>
#include <stddef.h>

struct transfer {
    void *context, *data;
};

struct transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *top, size_t size, void (*entry)(struct transfer));

static void bounce(struct transfer from)
{
    for (;;)
        from = jump_fcontext(from.context, NULL);
}

static void switch_contexts(long count)
{
    static char stack[64 * 1024];
    void *other = make_fcontext(stack + sizeof stack, sizeof stack, bounce);
    for (long i = 0; i < count; i += 2)
        other = jump_fcontext(other, NULL).context;
}

int main(void)
{
    bench_time("switch/fcontext", switch_contexts, 500000);
    return 0;
}
