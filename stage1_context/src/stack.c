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

/* An entry of a list of warm stacks. It is stored at the top of the stack that it describes. */
struct warm_stack {
    struct warm_stack *next;
    struct stack stack;
};

struct warm_list {
    struct warm_stack *first;
    size_t count;
};

static struct spinlock pool_lock;
static struct warm_list pool[STACK_SIZES];
static _Thread_local struct warm_list cache[STACK_SIZES];
static _Thread_local bool cache_is_on;

static bool take(struct warm_list *list, struct stack *stack)
{
    if (!list->first)
        return false;
    *stack = list->first->stack;
    list->first = list->first->next;
    list->count--;
    return true;
}

static inline bool keep(struct warm_list *list, struct stack stack)
{
    if (list->count == WARM_STACKS || (list->count + 1) * stack.size > WARM_BYTES)
        return false;
    struct warm_stack *warm = (struct warm_stack *)stack_top(stack) - 1;
    *warm = (struct warm_stack){list->first, stack};
    list->first = warm;
    list->count++;
    return true;
}

static bool take_from_pool(int order, struct stack *stack)
{
    spin_lock(&pool_lock);
    bool found = take(&pool[order], stack);
    spin_unlock(&pool_lock);
    return found;
}

/* The "order" of a size is the smallest n for which WEFT_STACK_MIN << n is at least that size. */
static int order_of(size_t size)
{
    return size <= WEFT_STACK_MIN ? 0 : 64 - __builtin_clzl((size - 1) / WEFT_STACK_MIN);
}

int stack_allocate(struct stack *stack, size_t size)
{
    if (size > WEFT_STACK_MAX)
        return errno_result(EINVAL);
    /* Each guard must begin on a page, and a page can be as large as a guard. */
    if (size < STACK_GUARD_SIZE && size < (size_t)getpagesize())
        size = getpagesize();
    int order = order_of(size);
    if (take(&cache[order], stack) || take_from_pool(order, stack))
        return 0;
    return slab_take(stack, order);
}

void stack_release(struct stack stack)
{
    int order = order_of(stack.size);
    if (cache_is_on && keep(&cache[order], stack))
        return;
    spin_lock(&pool_lock);
    bool kept = keep(&pool[order], stack);
    spin_unlock(&pool_lock);
    if (!kept)
        slab_give_back(stack);
}

void stack_cache_set(bool on)
{
    cache_is_on = on;
    struct stack stack;
    for (int order = 0; !on && order < STACK_SIZES; order++)
        while (take(&cache[order], &stack))
            stack_release(stack);
}

void stack_pool_trim(void)
{
    struct stack stack;
    for (int order = 0; order < STACK_SIZES; order++) {
        while (take(&cache[order], &stack))
            slab_give_back(stack);
        /* Bounded, because other threads may be releasing more. */
        for (int i = 0; i < WARM_STACKS && take_from_pool(order, &stack); i++)
            slab_give_back(stack);
    }
}
