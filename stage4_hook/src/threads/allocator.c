/* Knowing when the caller is the memory allocator.
 *
 * An allocator such as jemalloc keeps a cache for each thread, and takes a lock while it is halfway
 * through changing that cache. If the fiber parked there, the next one to call malloc would find
 * the cache in that state. So the allocator's waits block the worker. They are always short. */
#include "threads.h"

#include <dlfcn.h>
#include <link.h>

static uintptr_t code_start, code_size; /* of the program or library that has malloc */
static bool in_program;

/* Only a sanitizer defines this. It has a malloc too, but that takes no pthread lock. And it passes
 * the program's calls on to us, so they would all seem to come from the allocator. */
extern int __sanitizer_get_ownership(const volatile void *) __attribute__((weak));

AT_LOAD static void find_allocator(void)
{
    Dl_info info;
    struct link_map *file;
    if (__sanitizer_get_ownership ||
        !dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &info, (void **)&file, RTLD_DL_LINKMAP))
        return;
    code_start = (uintptr_t)info.dli_fbase;
    code_size = (uintptr_t)file->l_ld - code_start; /* linkers put that table after the code */
    in_program = !*file->l_name;
}

enum caller caller_kind(const void *return_address)
{
    if ((uintptr_t)return_address - code_start >= code_size)
        return CALLER_OTHER;
    return in_program ? CALLER_MAYBE_ALLOCATOR : CALLER_ALLOCATOR;
}
