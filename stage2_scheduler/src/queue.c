/* Where ready fibers stand in line. Each worker has three lists.
 *
 * local    Fibers that must run here. Only this worker touches it, so it needs no lock.
 * shared   Fibers that may run anywhere: new ones and migratable ones. Idle workers steal from it.
 * inbox    Fibers that another thread has woken. The worker moves them to one of the other two.
 *
 * Local and shared act as one first-in, first-out queue: a fiber takes a ticket when it enters
 * either, and the lower ticket runs first. A ready fiber is in exactly one list. */
#include "scheduler.h"

enum { STEAL_MAX = 32 }; /* fibers at a time, which bounds how long the victim's lock is held */

static weft_fiber *fiber_at(struct list *link)
{
    return link ? container_of(link, weft_fiber, link) : NULL;
}

/* The caller holds the lock that guards the count, so a plain store will do. */
static int add_to(atomic_int *count, int amount)
{
    int sum = atomic_load_explicit(count, memory_order_relaxed) + amount;
    atomic_store_explicit(count, sum, memory_order_relaxed);
    return sum;
}

/* Any thread may call it. */
void queue_share(struct worker *worker, weft_fiber *fiber)
{
    spin_lock(&worker->lock);
    fiber->ticket = worker->tickets;
    list_append(&worker->shared, &fiber->link);
    int count = add_to(&worker->shared_count, 1);
    spin_unlock(&worker->lock);

    bool next_to_run =
        worker == this_worker() && !worker->running && count == 1 && list_is_empty(&worker->local);
    if (!next_to_run)
        idle_summon();
}

void queue_push(struct worker *self, weft_fiber *fiber)
{
    if (fiber->movable) {
        queue_share(self, fiber);
        return;
    }
    fiber->ticket = self->tickets;
    atomic_store_explicit(&self->tickets, fiber->ticket + 1, memory_order_relaxed);
    list_append(&self->local, &fiber->link);
}

/* The caller holds the worker's lock. */
static bool shared_goes_first(struct worker *self)
{
    if (list_is_empty(&self->shared))
        return false;
    return list_is_empty(&self->local) ||
           fiber_at(self->shared.next)->ticket <= fiber_at(self->local.next)->ticket;
}

weft_fiber *queue_pop(struct worker *self)
{
    struct list *link = NULL;
    if (self->shared_count > 0) {
        spin_lock(&self->lock);
        if (shared_goes_first(self)) {
            link = list_pop(&self->shared);
            add_to(&self->shared_count, -1);
        }
        spin_unlock(&self->lock);
    }
    return fiber_at(link ? link : list_pop(&self->local));
}

/* Moves the older half of the victim's shared fibers here. Returns whether there were any. */
static bool steal_from(struct worker *self, struct worker *victim)
{
    struct list loot;
    list_init(&loot);

    spin_lock(&victim->lock);
    int half = (victim->shared_count + 1) / 2;
    for (int taken = 0; taken < half && taken < STEAL_MAX; taken++) {
        note_event(EVENT_STEAL, fiber_at(victim->shared.next), victim);
        list_append(&loot, list_pop(&victim->shared));
        add_to(&victim->shared_count, -1);
    }
    spin_unlock(&victim->lock);

    /* One lock at a time: two workers that rob each other must not deadlock. */
    bool found = !list_is_empty(&loot);
    for (weft_fiber *fiber; (fiber = fiber_at(list_pop(&loot)));)
        queue_share(self, fiber);
    return found;
}

/* Each thief starts at its own neighbour, so that thieves spread over the victims. */
bool queue_steal(struct worker *self)
{
    for (int i = 1; i < runtime.worker_count; i++) {
        struct worker *victim = &runtime.workers[(self->index + i) % runtime.worker_count];
        if (victim->shared_count > 0 && steal_from(self, victim))
            return true;
    }
    return false;
}

bool anything_to_steal(void)
{
    for (int i = 0; i < runtime.worker_count; i++)
        if (runtime.workers[i].shared_count > 0)
            return true;
    return false;
}

static void welcome(struct worker *self, weft_fiber *fiber)
{
    if (fiber->alarm.position)
        runtime.backend->disarm(self, fiber);
    queue_push(self, fiber);
}

/* Has the fiber's own worker queue it. Any thread may call it. */
void send_home(weft_fiber *fiber)
{
    struct worker *home = fiber->worker, *here = this_worker();
    if (home == here && fiber != here->running) {
        welcome(here, fiber);
        return;
    }

    /* The fiber may run, and the run end, before we are done with its worker. */
    if (!here)
        runtime_hold();
    spin_lock(&home->lock);
    list_append(&home->inbox, &fiber->link);
    bool first = add_to(&home->inbox_count, 1) == 1;
    spin_unlock(&home->lock);
    if (first)
        idle_wake(home);
    if (!here)
        runtime_release();
}

void read_inbox(struct worker *self)
{
    struct list mail;
    spin_lock(&self->lock);
    list_move_all(&self->inbox, &mail);
    atomic_store_explicit(&self->inbox_count, 0, memory_order_relaxed);
    spin_unlock(&self->lock);

    for (weft_fiber *fiber; (fiber = fiber_at(list_pop(&mail)));)
        welcome(self, fiber);
}
