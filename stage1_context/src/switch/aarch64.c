/* A new AArch64 context: a stack that looks as if it had just called context_switch. */
#include <stdint.h>
#include <weft/internal/context.h>

/* What context_switch in aarch64_switch.S leaves on a stack, lowest address first. */
struct frame {
    uintptr_t x19_to_x28[10];
    uintptr_t frame_pointer, return_address; /* x29, x30 */
    uint64_t d8_to_d15[8];
    uint64_t fpcr, padding;
};

/* In aarch64_switch.S: calls the function in x19. */
void context_start(void);

void context_make(struct context *context, char *stack, size_t size, void (*entry)(void))
{
    /* The stack pointer must be a multiple of 16 whenever it is used. */
    char *top = stack + size;
    top -= (uintptr_t)top % 16;

    struct frame *frame = (struct frame *)top - 1;
    *frame = (struct frame){.x19_to_x28 = {(uintptr_t)entry},
                            .return_address = (uintptr_t)context_start};
    __asm__ volatile("mrs %0, fpcr" : "=r"(frame->fpcr));
    context->saved = frame;
}
