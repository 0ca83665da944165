/* Replay: a run in which the seed makes every choice.
 *
 * With one worker and a virtual clock, two choices are left: which ready fiber runs next, and after
 * how many synchronization calls it must yield. The second is just its budget. */
#include "inspect.h"

#include <stdlib.h>
#include <weft/internal/clock.h>

enum { CANDIDATES = 256 }; /* the next fiber is one of this many at the front of the queue */

static uint64_t state;

/* SplitMix64, under which neighbouring seeds give unrelated runs. */
static uint64_t random_below(uint64_t bound)
{
    uint64_t x = state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return (x ^ x >> 31) % bound;
}

/* Before main too, so that a time read before weft_run is on the same clock. */
__attribute__((constructor)) static void start_clock(void)
{
    const char *seed = secure_getenv("WEFT_SEED");
    if (seed && *seed && !clock_is_virtual())
        clock_set_virtual(WEFT_SECOND);
}

void replay_begin(void)
{
    state = settings.seed;
    runtime.worker_count = 1;
    start_clock();
}

/* Moves a random ready fiber to where queue_pop will take it. */
void replay_pick(struct worker *self)
{
    spin_lock(&self->lock);
    for (struct list *link; (link = list_pop(&self->shared));)
        list_append(&self->local, link);
    self->shared_count = 0;
    spin_unlock(&self->lock);

    struct list *chosen = NULL, *link = self->local.next;
    for (int seen = 1; link != &self->local && seen <= CANDIDATES; link = link->next, seen++)
        if (random_below(seen) == 0)
            chosen = link;
    if (chosen) {
        list_remove(chosen);
        list_append(self->local.next, chosen);
    }
}

void replay_turn(struct worker *self)
{
    /* Some bugs need a switch at once, and others a long stretch without one. */
    self->budget = (int)random_below(1U << random_below(7));
    self->until_poll = 0; /* so that the next switch goes through the loop, and replay_pick */

    /* Or a fiber that yields until some time has passed would do so for ever. */
    clock_set_virtual(weft_after(WEFT_US));
}
