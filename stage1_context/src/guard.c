/* Two ways to make a guard.
 *
 * mprotect works everywhere, but splits the mapping, and a process may have only vm.max_map_count
 * mappings: about 32,000 stacks. Since Linux 6.13, madvise can put a marker in the page table
 * instead, which has no such limit. */
#include "guard.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <time.h>
#include <weft/internal/errors.h>

enum { ADVICE_GUARD_INSTALL = 102 }; /* MADV_GUARD_INSTALL, which older headers lack */

static bool markers_work;

/* An emulator may accept the advice and do nothing, so have the kernel write to a marked page. */
static void try_marker(void)
{
    size_t size = getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    markers_work = madvise(page, size, ADVICE_GUARD_INSTALL) == 0 &&
                   SYSCALL(SYS_clock_gettime, CLOCK_MONOTONIC, page) == -EFAULT;
    munmap(page, size);
}

int guard_install(char *pages, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_marker);

    /* A kernel that has markers still refuses them in locked memory. */
    if (markers_work && madvise(pages, size, ADVICE_GUARD_INSTALL) == 0)
        return 0;
    return mprotect(pages, size, PROT_NONE);
}
