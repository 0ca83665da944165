/* Knowing when the caller is the memory allocator.
 *
 * An allocator such as jemalloc keeps a cache for each thread, and takes a lock while it is halfway
 * through changing that cache. If the fiber parked there, the next one to call malloc would find
 * the cache in that state. So the allocator's waits block the worker. They are always short. */
#include "threads.h"

#include <dlfcn.h>
#include <link.h>

static uintptr_t code_start, code_size; /* the loaded segment that contains malloc */
static bool in_program;                 /* that segment also has the program's own code */

static int look_in(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && (uintptr_t)address - start < part->p_memsz) {
            code_start = start;
            code_size = part->p_memsz;
            in_program = !*object->dlpi_name;
        }
    }
    return 0;
}

/* Only a sanitizer defines this. It has a malloc too, but that takes no pthread lock. And it passes
 * the program's calls on to us, so they would all seem to come from the allocator. */
extern int __sanitizer_get_ownership(const volatile void *) __attribute__((weak));

AT_LOAD static void find_allocator(void)
{
    if (!__sanitizer_get_ownership)
        dl_iterate_phdr(look_in, dlsym(RTLD_DEFAULT, "malloc"));
}

enum caller caller_kind(const void *return_address)
{
    if ((uintptr_t)return_address - code_start >= code_size)
        return CALLER_OTHER;
    return in_program ? CALLER_MAYBE_ALLOCATOR : CALLER_ALLOCATOR;
}
