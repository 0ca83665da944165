/* Timers, sleeps and deadlines.
 *
 * Each worker keeps its timers in a binary heap: an array in which no timer is earlier than its
 * parent, so the earliest is first. Fibers stay on their workers, so a heap needs no lock. */
#include "poller.h"

#include <limits.h>
#include <time.h>

/* It lives on the stack of the fiber that waits. */
struct timer {
    weft_time when;
    weft_fiber *fiber;
    size_t position; /* its index in the heap, or 0 when it is not there */
};

/* The timers are at 1 to `count`, and the children of i at 2i and 2i + 1. A fiber has one timer at
 * most, so there is always room; the part of the array that is never used takes no memory. */
static struct heap {
    size_t count;
    struct timer *timers[1 + FIBERS_MAX];
} heaps[WEFT_WORKERS_MAX];

static void place(struct heap *heap, struct timer *timer, size_t position)
{
    heap->timers[position] = timer;
    timer->position = position;
}

/* There is a hole in the heap. Moves it up or down until the timer fits, and puts it there. */
static void sift(struct heap *heap, struct timer *timer, size_t hole)
{
    for (; hole > 1 && timer->when < heap->timers[hole / 2]->when; hole /= 2)
        place(heap, heap->timers[hole / 2], hole);
    for (size_t child = 2 * hole; child <= heap->count; hole = child, child *= 2) {
        if (child < heap->count && heap->timers[child + 1]->when < heap->timers[child]->when)
            child++;
        if (timer->when <= heap->timers[child]->when)
            break;
        place(heap, heap->timers[child], hole);
    }
    place(heap, timer, hole);
}

static void heap_remove(struct heap *heap, struct timer *timer)
{
    struct timer *last = heap->timers[heap->count--];
    if (last != timer)
        sift(heap, last, timer->position);
    timer->position = 0;
}

int timers_fire(struct worker *worker)
{
    struct heap *heap = &heaps[worker->index];
    weft_time now = weft_now(), next = heap->count > 0 ? heap->timers[1]->when : WEFT_FOREVER;
    while (heap->count > 0 && heap->timers[1]->when <= now) {
        fiber_wake(heap->timers[1]->fiber);
        heap_remove(heap, heap->timers[1]);
    }
    /* Round up, or the worker would spin through the last part of a millisecond. */
    return next == WEFT_FOREVER ? -1 : next <= now ? 0 : MIN((next - now) / WEFT_MS + 1, INT_MAX);
}

int backend_suspend(weft_fiber *self)
{
    struct heap *heap = &heaps[self->worker->index];
    struct timer timer = {.when = self->deadline, .fiber = self};
    if (timer.when != NO_DEADLINE)
        sift(heap, &timer, ++heap->count);
    weft_coro_yield();
    if (!timer.position)
        return timer.when == NO_DEADLINE ? 0 : ETIMEDOUT;
    heap_remove(heap, &timer);
    return 0;
}

weft_time weft_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

weft_time weft_after(weft_time duration)
{
    weft_time now = weft_now();
    return duration > WEFT_FOREVER - now ? WEFT_FOREVER : now + MAX(duration, 0);
}

weft_scope weft_deadline(weft_time when)
{
    weft_fiber *self = fiber_self();
    weft_scope scope = {self->deadline};
    self->deadline = MIN(when, self->deadline);
    return scope;
}

weft_scope weft_timeout(weft_time duration)
{
    return weft_deadline(weft_after(duration));
}

void weft_scope_end(weft_scope scope)
{
    fiber_self()->deadline = scope.outer_deadline;
}

/* A sleep is a wait that nothing but a deadline ends. It has succeeded if that was its own. */
int weft_sleep_until(weft_time when)
{
    weft_scope scope = weft_deadline(when);
    fiber_self()->waiting = true;
    backend_suspend(fiber_self());
    weft_scope_end(scope);
    return when <= scope.outer_deadline ? 0 : result_of(ETIMEDOUT);
}

int weft_sleep(weft_time duration)
{
    return weft_sleep_until(weft_after(duration));
}
