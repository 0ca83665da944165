/* The stack pool.
 *
 * A new stack costs system calls and page faults. So a released stack is kept "warm": it keeps its
 * pages, for the next coroutine. It goes to the thread's own cache. If that is full or off, it goes
 * to the pool that all threads share. If that is full too, it goes back to its slab (see
 * slab.c). */
#include "slab.h"

#include <weft/coro.h>
#include <weft/internal/spinlock.h>

/* The limits of one list of warm stacks. */
enum { WARM_STACKS = 128 };
#define WARM_BYTES (WARM_STACKS * WEFT_STACK_DEFAULT)

struct warm_list {
    struct stack *first;
    size_t count;
};

static struct spinlock pool_lock;
static struct warm_list pool[STACK_SIZES];
static _Thread_local struct warm_list cache[STACK_SIZES];
static _Thread_local bool cache_is_on;

/* The "order" of a size is the smallest n for which WEFT_STACK_MIN << n is at least that size. */
static int order_of(size_t size)
{
    return size <= WEFT_STACK_MIN ? 0 : 64 - __builtin_clzl((size - 1) / WEFT_STACK_MIN);
}

static struct stack *take(struct warm_list *list)
{
    struct stack *stack = list->first;
    if (stack) {
        list->first = stack->next;
        list->count--;
    }
    return stack;
}

static bool keep(struct warm_list *list, struct stack *stack)
{
    if (list->count == WARM_STACKS || (list->count + 1) * stack->size > WARM_BYTES)
        return false;
    stack->next = list->first;
    list->first = stack;
    list->count++;
    return true;
}

static struct stack *take_from_pool(int order)
{
    spin_lock(&pool_lock);
    struct stack *stack = take(&pool[order]);
    spin_unlock(&pool_lock);
    return stack;
}

/* The struct goes up to 15 cache lines (of 64 bytes) below the stack's end. If every stack began at
 * the same place in a page, all would compete for the same small part of the CPU's cache. */
static struct stack *take_from_slab(int order)
{
    struct stack fresh;
    if (slab_take(&fresh, order) < 0)
        return NULL;
    char *top = fresh.base + fresh.size - (size_t)fresh.base / STACK_GUARD_SIZE % 16 * 64;
    struct stack *stack = (struct stack *)top - 1;
    *stack = fresh;
    return stack;
}

struct stack *stack_allocate(size_t size)
{
    if (RARELY(size > WEFT_STACK_MAX)) {
        errno = EINVAL;
        return NULL;
    }
    /* Each guard must begin on a page, and a page can be as large as a guard. */
    if (RARELY(size < STACK_GUARD_SIZE) && size < (size_t)getpagesize())
        size = getpagesize();
    int order = order_of(size);
    struct stack *stack = take(&cache[order]);
    if (RARELY(!stack))
        stack = take_from_pool(order);
    return RARELY(!stack) ? take_from_slab(order) : stack;
}

void stack_release(struct stack *stack)
{
    int order = order_of(stack->size);
    if (cache_is_on && keep(&cache[order], stack))
        return;
    spin_lock(&pool_lock);
    bool kept = keep(&pool[order], stack);
    spin_unlock(&pool_lock);
    if (!kept)
        slab_give_back(*stack);
}

void stack_cache_set(bool on)
{
    cache_is_on = on;
    for (int order = 0; !on && order < STACK_SIZES; order++)
        while (cache[order].first)
            stack_release(take(&cache[order]));
}

void stack_pool_trim(void)
{
    for (int order = 0; order < STACK_SIZES; order++) {
        while (cache[order].first)
            slab_give_back(*take(&cache[order]));
        /* Bounded, because other threads may be releasing more. */
        struct stack *stack;
        for (int i = 0; i < WARM_STACKS && (stack = take_from_pool(order)); i++)
            slab_give_back(*stack);
    }
}
