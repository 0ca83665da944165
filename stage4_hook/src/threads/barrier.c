/* Barriers. A barrier makes its callers wait until a given number of them have arrived. glibc's has
 * no "try" form, so we store a barrier of our own in the object, unless processes share it. */
#include "threads.h"

#include <limits.h>

#define OURS UINT64_C(0xba221e2ba221e2ba) /* in this place, glibc's own has two small counts */

/* Each waiter has a word of its own, so the barrier may be destroyed as soon as one returns. */
struct arrival {
    struct arrival *next;
    atomic_int released;
};

struct barrier {
    uint64_t mark;
    struct arrival *waiting;
    unsigned count, arrived;
};
_Static_assert(sizeof(struct barrier) <= sizeof(pthread_barrier_t), "it must fit");

HOOK(int, pthread_barrier_init, pthread_barrier_t *object, const pthread_barrierattr_t *settings,
     unsigned count)
{
    int shared = PTHREAD_PROCESS_PRIVATE;
    if (settings)
        pthread_barrierattr_getpshared(settings, &shared);
    if (shared == PTHREAD_PROCESS_SHARED || count == 0 || count >= INT_MAX)
        return REAL(pthread_barrier_init)(object, settings, count);
    *(struct barrier *)object = (struct barrier){.mark = OURS, .count = count};
    return 0;
}

HOOK(int, pthread_barrier_destroy, pthread_barrier_t *object)
{
    return ((struct barrier *)object)->mark == OURS ? 0 : REAL(pthread_barrier_destroy)(object);
}

HOOK(int, pthread_barrier_wait, pthread_barrier_t *object)
{
    struct barrier *barrier = (struct barrier *)object;
    if (barrier->mark != OURS)
        return call_on_thread((int (*)(void *))REAL(pthread_barrier_wait), object);

    struct wait_lock *lock = lock_object(barrier);
    struct arrival self = {barrier->waiting, 0};
    barrier->arrived = (barrier->arrived + 1) % barrier->count;
    bool last = barrier->arrived == 0;
    barrier->waiting = last ? NULL : &self;
    wait_unlock(lock);

    while (!last && !self.released)
        wait_while_equal(&self.released, 0);
    for (struct arrival *other = self.next, *next; last && other; other = next) {
        next = other->next; /* first, because `other` is gone once it is released */
        other->released = 1;
        wake_word(&other->released);
    }
    return last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}
