/* The portable switch, on libc's ucontext. It also swaps the signal mask, which costs a system
 * call each time. */
#include <stdint.h>
#include <ucontext.h>
#include <weft/internal/context.h>

void context_make(struct context *context, char *stack, size_t size, void (*entry)(void))
{
    char *top = stack + size - sizeof(ucontext_t);
    top -= (uintptr_t)top % _Alignof(max_align_t);

    ucontext_t *first = (ucontext_t *)top;
    getcontext(first);
    first->uc_stack = (stack_t){.ss_sp = stack, .ss_size = top - stack};
    first->uc_link = NULL;
    makecontext(first, entry, 0);
    context->saved = first;
}

int context_switch(struct context *from, const struct context *to)
{
    ucontext_t here;
    here.uc_stack = (stack_t){0};
    from->saved = &here; /* NOLINT(clang-analyzer-core.StackAddressEscape): unused on return */
    return swapcontext(&here, to->saved);
}
