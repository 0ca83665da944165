/* Clears a struct of a hundred bytes or so, on a path where time counts. */
#pragma once

#include <string.h>

/* For an initializer or a memset of that size gcc writes `rep stos`, which takes longer to start
 * than libc takes to finish. explicit_bzero is a call that compilers leave as it is. */
static inline void zero(void *memory, size_t size)
{
    explicit_bzero(memory, size);
}
