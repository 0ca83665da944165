/* A new x86-64 context: a stack that looks as if it had just called context_switch. */
#include <stdint.h>
#include <weft/internal/context.h>

/* What context_switch in x86_64_switch.S leaves on a stack, lowest address first. */
struct frame {
    uint32_t mxcsr;
    uint16_t x87_control;
    uintptr_t r15, r14, r13, r12, rbx, rbp;
    uintptr_t return_address;
};

/* In x86_64_switch.S: calls the function in rbx. */
void context_start(void);

void context_make(struct context *context, char *stack, size_t size, void (*entry)(void))
{
    /* The switch pops the whole frame, so context_start makes its call with the stack pointer at
     * `top`. The ABI wants a multiple of 16 there. */
    char *top = stack + size;
    top -= (uintptr_t)top % 16;

    struct frame *frame = (struct frame *)top - 1;
    *frame = (struct frame){.rbx = (uintptr_t)entry, .return_address = (uintptr_t)context_start};
    __asm__ volatile("stmxcsr %0" : "=m"(frame->mxcsr));
    __asm__ volatile("fnstcw %0" : "=m"(frame->x87_control));
    context->saved = frame;
}
