/* Stacks that hold no memory yet, or no longer. Any thread may call these. */
#pragma once

#include <weft/internal/stack.h>

enum { STACK_SIZES = 17 }; /* the powers of two from WEFT_STACK_MIN to WEFT_STACK_MAX */

/* Fills in a stack of WEFT_STACK_MIN << `order` bytes. Fails with ENOMEM. */
int slab_take(struct stack *stack, int order);

/* Gives the stack's memory back to the kernel. */
void slab_give_back(struct stack stack);
