/* Gets guarded stacks from the kernel, many at a time. A slab is one mapping, cut into stacks of
 * one size with a guard below each. It is unmapped once all of its stacks are unused.
 *
 *     memory -> | guard | stack 0 | guard | stack 1 | ...        (addresses rise to the right)
 */
#include "slab.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <weft/coro.h>
#include <weft/internal/list.h>
#include <weft/internal/spinlock.h>

/* The total size of the stacks in one slab. But a slab has at least 1 stack, and at most 64. */
#define SLAB_SIZE ((size_t)8 << 20)

enum { ADVICE_GUARD_INSTALL = 102 }; /* MADV_GUARD_INSTALL, which older headers lack */

struct slab {
    struct list link; /* in `slabs` while it has an unused stack, otherwise in `full` */
    char *memory;
    size_t stride;        /* the size of a guard and a stack */
    int count, order;     /* 1 to 64 stacks, of WEFT_STACK_MIN << order bytes */
    uint64_t unused, all; /* bit i stands for stack i */
};

static struct spinlock lock; /* guards the lists, and each slab's `unused` */
static struct list slabs[STACK_SIZES];
static struct list full = {&full, &full}; /* so that leak checkers can find them */
static bool markers_work;

/* Tests whether guard markers work (see install_guard). An emulator may accept the madvise call and
 * do nothing, so we check that the kernel fails to write to a marked page. */
static void set_up(void)
{
    for (int order = 0; order < STACK_SIZES; order++)
        list_init(&slabs[order]);

    size_t size = getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    markers_work = madvise(page, size, ADVICE_GUARD_INSTALL) == 0 &&
                   SYSCALL(SYS_clock_gettime, CLOCK_MONOTONIC, page) == -EFAULT;
    munmap(page, size);
}

/* mprotect works everywhere, but splits the mapping, and a process may have only vm.max_map_count
 * mappings: about 32,000 stacks. Since Linux 6.13, madvise can put a marker in the page table
 * instead, which has no such limit. It is still refused in locked memory. */
static int install_guard(char *pages)
{
    if (markers_work && madvise(pages, STACK_GUARD_SIZE, ADVICE_GUARD_INSTALL) == 0)
        return 0;
    return mprotect(pages, STACK_GUARD_SIZE, PROT_NONE);
}

/* Maps slab->memory and guards each stack. On failure nothing stays mapped. */
static int map_stacks(struct slab *slab)
{
    size_t size = slab->count * slab->stride;
    slab->memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (slab->memory == MAP_FAILED)
        return -1;

    /* Otherwise the first byte that a stack uses could cost a 2 MiB page. */
    madvise(slab->memory, size, MADV_NOHUGEPAGE);

    /* A stack grows down, so its guard goes below it. */
    for (int i = 0; i < slab->count; i++) {
        if (install_guard(slab->memory + i * slab->stride) < 0) {
            munmap(slab->memory, size);
            return -1;
        }
    }
    return 0;
}

static struct slab *slab_create(int order)
{
    struct slab *slab = malloc(sizeof *slab);
    if (!slab)
        return NULL;
    size_t size = WEFT_STACK_MIN << order, fit = size < SLAB_SIZE ? SLAB_SIZE / size : 1;
    int count = fit < 64 ? (int)fit : 64;
    *slab = (struct slab){.stride = STACK_GUARD_SIZE + size, .count = count, .order = order};
    slab->unused = slab->all = UINT64_MAX >> (64 - count);
    if (map_stacks(slab) == 0)
        return slab;
    free(slab);
    return NULL;
}

int slab_take(struct stack *stack, int order)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);

    spin_lock(&lock);
    if (list_is_empty(&slabs[order])) {
        spin_unlock(&lock);
        struct slab *fresh = slab_create(order);
        if (!fresh)
            return errno_result(ENOMEM);
        spin_lock(&lock);
        list_append(slabs[order].next, &fresh->link); /* at the front */
    }
    struct slab *slab = container_of(slabs[order].next, struct slab, link);
    int index = __builtin_ctzll(slab->unused);
    slab->unused &= ~(UINT64_C(1) << index);
    if (slab->unused == 0) {
        list_remove(&slab->link);
        list_append(&full, &slab->link);
    }
    spin_unlock(&lock);

    char *base = slab->memory + index * slab->stride + STACK_GUARD_SIZE;
    *stack = (struct stack){.base = base, .size = WEFT_STACK_MIN << order, .slab = slab};
    return 0;
}

void slab_give_back(struct stack stack)
{
    struct slab *slab = stack.slab;
    madvise(stack.base, stack.size, MADV_DONTNEED);

    spin_lock(&lock);
    slab->unused |= UINT64_C(1) << ((stack.base - slab->memory) / slab->stride);
    bool empty = slab->unused == slab->all;
    list_remove(&slab->link);
    if (!empty)
        list_append(&slabs[slab->order], &slab->link);
    spin_unlock(&lock);

    if (empty) {
        munmap(slab->memory, slab->count * slab->stride);
        free(slab);
    }
}
