/* A faster return from a call that has switched fibers. A first reading can skip it.
 *
 * A CPU predicts that a function returns to the latest call. After a switch, that call was made by
 * the previous fiber. If the two fibers called from different places, the prediction is wrong, and
 * on an Intel CPU that doubles the cost of a yield. It is then better to return by a jump, which
 * the CPU predicts from where that jump went before. The context switch does the same for itself.
 */
#pragma once

#include <weft/internal/worker.h>

#ifdef __x86_64__
int return_by_jump(int result); /* in x86_64_return.S */
#else
#define return_by_jump(result) (result)
#endif

/* Always inlined, so that the return address is that of the function which calls these two. */
#define IN_CALLER static inline __attribute__((always_inline))

/* Call it before the switch. */
IN_CALLER void note_caller(const weft_fiber *self)
{
    self->worker->last_caller = __builtin_return_address(0);
}

/* After the switch, end in `return fast_return(self, result)`, which returns `result`. */
IN_CALLER int fast_return(const weft_fiber *self, int result)
{
    bool predicted = self->worker->last_caller == __builtin_return_address(0);
    return predicted ? result : return_by_jump(result);
}
