/* Finding the functions that the hooks hide. */
#include "hook.h"

#include <dlfcn.h>

/* The dynamic linker takes the first definition of a name that it finds, which is ours. RTLD_NEXT
 * resumes that search after this library. */
void *next_definition(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

void *real_function(void *_Atomic *known, const char *name)
{
    void *function = atomic_load_explicit(known, memory_order_relaxed);
    if (!function)
        *known = function = next_definition(name);
    if (!function)
        panic("cannot find libc's %s; libc must be a shared library, linked after Weft", name);
    return function;
}
