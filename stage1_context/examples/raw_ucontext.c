/* Two functions take turns on one thread, with nothing but libc's ucontext. */
#include <stdio.h>
#include <ucontext.h>

static ucontext_t main_context, ping_context, pong_context;
static char ping_stack[64 * 1024], pong_stack[64 * 1024];

static void ping(void)
{
    for (int i = 1; i <= 3; i++) { /* i lives on ping_stack, so it survives each switch */
        printf("ping %d\n", i);
        swapcontext(&ping_context, &pong_context); /* save into the first, go on with the second */
    }
}

static void pong(void)
{
    for (int i = 1;; i++) {
        printf("pong %d\n", i);
        swapcontext(&pong_context, &ping_context);
    }
}

static void prepare(ucontext_t *context, char *stack, size_t size, void (*function)(void))
{
    getcontext(context);
    context->uc_stack.ss_sp = stack;
    context->uc_stack.ss_size = size;
    context->uc_link = &main_context; /* where to go when the function returns */
    makecontext(context, function, 0);
}

int main(void)
{
    prepare(&ping_context, ping_stack, sizeof ping_stack, ping);
    prepare(&pong_context, pong_stack, sizeof pong_stack, pong);
    swapcontext(&main_context, &ping_context);
    puts("back in main");
    return 0;
}
