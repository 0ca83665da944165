/* A limit on the memory that all the buffers of one server may hold together.
 *
 * The first BUDGET_FREE bytes of each buffer are not counted. So an ordinary request never writes
 * to the counter, which all workers share, and is still served while large ones have used the
 * budget up. The limit on connections bounds that part. */
#pragma once

#include <stdatomic.h>
#include <weft/internal/errors.h>

enum { BUDGET_FREE = 4096 };

struct budget {
    _Alignas(64) atomic_size_t used;
    atomic_size_t limit;
};

/* Records that one buffer changes its size. Growing fails with ENOBUFS if it would pass the limit.
 * A NULL budget has no limit. */
static inline int budget_resize(struct budget *budget, size_t from, size_t to)
{
    from = from > BUDGET_FREE ? from : BUDGET_FREE;
    to = to > BUDGET_FREE ? to : BUDGET_FREE;
    if (!budget || from == to)
        return 0;
    size_t used = budget->used;
    do {
        if (to > from && used - from + to > budget->limit)
            return errno_result(ENOBUFS);
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used - from + to));
    return 0;
}
