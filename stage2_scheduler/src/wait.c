/* Wait and wake: the one way in which a fiber waits, whatever it waits for.
 *
 *     the fiber                                a waker, on any thread
 *     1. wait_begin: RUNNING -> PARKED
 *     2. wait_add: join the wait queues        3. claim the fiber: PARKED -> READY
 *     4. park: switch to another fiber         5. fiber_ready: hand it to its worker
 *
 * A waker that found the fiber still RUNNING could not wake it, and the fiber would wait for ever.
 * So step 1 comes before step 2: the fiber is PARKED before any waker can find it.
 *
 * The event, a deadline and a cancellation may come at once, and must not each queue the fiber. So
 * step 3, the "claim", is one atomic compare-and-swap. Only the winner goes on to step 5.
 *
 * Step 5 may come before step 4, while the fiber is still running. That is safe because the wake is
 * then a message to the fiber's worker, which reads its messages only between fibers.
 *
 * A waiter or a timer that was left behind could end the fiber's next wait by mistake. So step 5
 * removes them all. A waker that meets such a waiter earlier removes it too, so that no other waker
 * has to skip it. The object may then be freed before step 5 takes its lock. That is why the lock
 * is in a table, and not inside the object. */
#include "scheduler.h"

struct bucket buckets[1 << BUCKET_BITS];

void wait_begin(weft_fiber *self, const struct wait_kind *kind, const void *object)
{
    if (self->state != WEFT_FIBER_RUNNING)
        panic("a %s wait began inside another wait or a switch", kind->name);
    self->wait.kind = kind;
    self->wait.object = object;
    self->state = kind->shielded || self->shielded ? FIBER_PARKED_SHIELDED : WEFT_FIBER_PARKED;
}

void wait_add(weft_fiber *self, struct waiter *waiter, struct list *queue, struct wait_lock *lock)
{
    waiter->fiber = self;
    waiter->lock = lock;
    waiter->chosen = false;
    waiter->next_of_fiber = self->wait.waiters;
    self->wait.waiters = waiter;
    list_append(queue, &waiter->link);
}

/* Some objects wake their waiters one at a time, so a deadline can pass for a waiter whose event
 * came in time. That fiber is woken as if by the event, and tries its call again. It gets only one
 * such try, so an object that wrongly seems ready cannot keep it waiting for ever. */
static void deadline_passed(struct timer *timer)
{
    weft_fiber *fiber = container_of(timer, weft_fiber, wait.timer);
    const struct wait_kind *kind = fiber->wait.kind;
    bool ready = false;
    for (struct waiter *entry = fiber->wait.waiters; entry && !ready; entry = entry->next_of_fiber)
        ready = kind->is_ready && kind->is_ready(entry);
    bool retry = ready && fiber->wait.expired != timer->when;
    fiber->wait.expired = timer->when;
    fiber_wake(fiber, retry ? 0 : ETIMEDOUT);
}

int park(weft_fiber *self)
{
    /* weft_cancel sets the flag and then looks for PARKED. We have set PARKED and now look at the
     * flag, so one of us sees the other. */
    if (RARELY(self->cancelled))
        weft_cancel(self);
    if (self->deadline != WEFT_FOREVER && !self->wait.kind->untimed) {
        self->wait.timer.when = self->deadline;
        self->wait.timer.expire = deadline_passed;
        run_backend.add_timer(self->worker, &self->wait.timer);
    }
    return switch_until_woken(self);
}

HOT_PATH int wait_with_data(weft_fiber *self, struct list *queue, struct wait_lock *lock,
                            const struct wait_kind *kind, const void *object, void *data)
{
    struct waiter waiter;
    waiter.data = data;
    wait_begin(self, kind, object);
    wait_add(self, &waiter, queue, lock);
    wait_unlock(lock);
    return park(self);
}

int wait_in(struct list *queue, struct wait_lock *lock, const struct wait_kind *kind, void *object)
{
    return wait_with_data(fiber_self(kind->name), queue, lock, kind, object, object);
}

/* Runs on the fiber's worker, after the fiber has left its stack. */
static void end_wait(struct message *wake_up)
{
    weft_fiber *fiber = container_of(wake_up, weft_fiber, wait.wake_up);
    if (fiber->wait.timer.previous)
        run_backend.remove_timer(fiber->worker, &fiber->wait.timer);
    for (struct waiter *waiter = fiber->wait.waiters; waiter; waiter = waiter->next_of_fiber) {
        if (RARELY(!waiter->chosen)) {
            spin_lock(&waiter->lock->spin);
            list_remove(&waiter->link);
            spin_unlock(&waiter->lock->spin);
        }
    }
    fiber->wait.waiters = NULL;
    queue_push(fiber->worker, fiber);
}

/* Has the fiber's worker put it in a run queue. Any thread may call it. */
void fiber_ready(weft_fiber *fiber)
{
    struct worker *here = bound_worker;
    if (here == fiber->worker && fiber != here->running) {
        end_wait(&fiber->wait.wake_up);
        return;
    }
    if (here && here->running && here != fiber->worker && fiber->wait.kind) /* not for a spawn */
        here->expects_reply = true;
    fiber->wait.wake_up.run = end_wait;
    worker_post(fiber->worker, &fiber->wait.wake_up);
}

static bool is_parked(int state)
{
    return state == WEFT_FIBER_PARKED || state == FIBER_PARKED_SHIELDED;
}

/* Ends the fiber's wait if `state` is a parked state and the fiber is still in it. */
static inline bool claim(weft_fiber *fiber, int state, int result)
{
    if (!is_parked(state) ||
        !atomic_compare_exchange_strong(&fiber->state, &state, WEFT_FIBER_READY))
        return false;
    fiber->wait.result = result;
    return true;
}

HOT_PATH void send_wake(weft_fiber *fiber)
{
    note_event(EVENT_WAKE, fiber, NULL);
    fiber_ready(fiber);
}

void fiber_wake(weft_fiber *fiber, int result)
{
    if (claim(fiber, fiber->state, result))
        send_wake(fiber);
}

void weft_cancel(weft_fiber *fiber)
{
    /* It needs no lock: whichever unshielded wait it finds the fiber in is one that must end. */
    fiber->cancelled = true;
    if (claim(fiber, WEFT_FIBER_PARKED, ECANCELED))
        send_wake(fiber);
}

bool wake(struct waiter *waiter, int result)
{
    list_remove(&waiter->link);
    if (!claim(waiter->fiber, waiter->fiber->state, result))
        return false;
    struct wait_lock *lock = waiter->lock;
    waiter->chosen = true;
    waiter->next_woken = NULL;
    *(lock->first_woken ? &lock->last_woken->next_woken : &lock->first_woken) = waiter;
    lock->last_woken = waiter;
    return true;
}

HOT_PATH struct waiter *wake_first(struct list *queue, int result)
{
    while (!list_is_empty(queue)) {
        struct waiter *waiter = container_of(queue->next, struct waiter, link);
        if (wake(waiter, result))
            return waiter;
    }
    return NULL;
}

void wake_all(struct list *queue, int result)
{
    while (wake_first(queue, result))
        continue;
}

struct waiter *first_waiter(struct list *queue)
{
    list_for_each (link, queue) {
        struct waiter *waiter = container_of(link, struct waiter, link);
        if (is_parked(waiter->fiber->state))
            return waiter;
        list_remove(link);
    }
    return NULL;
}

void require_no_waiters(const void *object, struct list *queue, const char *what)
{
    struct wait_lock *lock = lock_object(object);
    bool in_use = first_waiter(queue);
    wait_unlock(lock);
    if (in_use)
        panic("a %s was destroyed while a fiber waits for it", what);
}

struct list *address_queue(const void *address)
{
    struct list *queue = &container_of(wait_lock_of(address), struct bucket, lock)->by_address;
    if (!queue->next)
        list_init(queue);
    return queue;
}

int wake_address(const void *address, int count)
{
    struct list *queue = address_queue(address);
    int woken = 0;
    list_for_each (link, queue) {
        struct waiter *waiter = container_of(link, struct waiter, link);
        if (woken == count)
            break;
        woken += waiter->data == address && wake(waiter, 0);
    }
    return woken;
}
