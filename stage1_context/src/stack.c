/* The stack pool, one for each size.
 *
 * A released stack stays warm, with its pages, so that the next coroutine costs no system call and
 * no page fault. Past a limit its pages go back to the kernel, and so does a slab once all of its
 * stacks are unused. So a burst leaves little behind. */
#include "slab.h"

#include <sys/mman.h>
#include <weft/coro.h>
#include <weft/internal/errors.h>
#include <weft/internal/spinlock.h>

enum { WARM_STACKS = 256, SIZES = 17 };
#define WARM_BYTES (WARM_STACKS * WEFT_STACK_DEFAULT)

_Static_assert(WEFT_STACK_MIN << (SIZES - 1) == WEFT_STACK_MAX, "a pool for each power of two");

/* The lock guards the pool, and `link` and `unused` in its slabs. */
static struct pool {
    struct spinlock lock;
    int warm_count;
    struct list slabs; /* those with an unused stack */
    struct stack warm[WARM_STACKS];
} pools[SIZES];

static struct pool *lock_pool(size_t size)
{
    struct pool *pool = &pools[__builtin_ctzl(size / WEFT_STACK_MIN)];
    spin_lock(&pool->lock);
    if (!pool->slabs.next)
        list_init(&pool->slabs);
    return pool;
}

/* The caller holds the pool's lock. */
static struct stack take_unused(struct slab *slab)
{
    int index = __builtin_ctzll(slab->unused);
    slab->unused &= ~(UINT64_C(1) << index);
    if (slab->unused == 0)
        list_remove(&slab->link);
    char *base = slab->memory + index * slab_stride(slab) + STACK_GUARD_SIZE;
    return (struct stack){base, slab->stack_size, slab};
}

int stack_allocate(struct stack *stack, size_t size)
{
    if (size > WEFT_STACK_MAX)
        return errno_result(EINVAL);
    size_t rounded = WEFT_STACK_MIN;
    while (rounded < size)
        rounded *= 2;

    struct pool *pool = lock_pool(rounded);
    if (pool->warm_count == 0 && list_is_empty(&pool->slabs)) {
        spin_unlock(&pool->lock);
        struct slab *slab = slab_create(rounded);
        if (!slab)
            return errno_result(ENOMEM);
        spin_lock(&pool->lock);
        list_append(&pool->slabs, &slab->link);
    }
    if (pool->warm_count > 0)
        *stack = pool->warm[--pool->warm_count];
    else
        *stack = take_unused(container_of(pool->slabs.next, struct slab, link));
    spin_unlock(&pool->lock);
    return 0;
}

static void give_back(struct stack stack)
{
    struct slab *slab = stack.slab;
    madvise(stack.base, stack.size, MADV_DONTNEED);

    struct pool *pool = lock_pool(stack.size);
    if (slab->unused == 0)
        list_append(&pool->slabs, &slab->link);
    slab->unused |= UINT64_C(1) << ((stack.base - slab->memory) / slab_stride(slab));
    bool empty = slab->unused == slab_all(slab);
    if (empty)
        list_remove(&slab->link);
    spin_unlock(&pool->lock);

    if (empty)
        slab_destroy(slab);
}

void stack_release(struct stack stack)
{
    struct pool *pool = lock_pool(stack.size);
    bool keep = pool->warm_count < WARM_STACKS && (pool->warm_count + 1) * stack.size <= WARM_BYTES;
    if (keep)
        pool->warm[pool->warm_count++] = stack;
    spin_unlock(&pool->lock);
    if (!keep)
        give_back(stack);
}

void stack_pool_trim(void)
{
    for (size_t size = WEFT_STACK_MIN; size <= WEFT_STACK_MAX; size *= 2) {
        for (int i = 0; i < WARM_STACKS; i++) {
            struct pool *pool = lock_pool(size);
            struct stack stack =
                pool->warm_count ? pool->warm[--pool->warm_count] : (struct stack){0};
            spin_unlock(&pool->lock);
            if (!stack.base)
                break;
            give_back(stack);
        }
    }
}
