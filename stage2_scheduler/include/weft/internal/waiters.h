/* Queues of parked fibers: the pattern that mutexes, channels and the rest share.
 *
 * A queue is a list guarded by its object's lock. A waker claims a waiter under that lock, hands
 * over what it waited for, unlocks, and only then wakes it. Neither touches the object again, so
 * either may free it. A waiter that ends for another reason stays queued until it takes itself out.
 */
#pragma once

#include <weft/internal/fiber.h>

/* It lives on the stack of the fiber that waits. */
struct waiter {
    struct list link;
    weft_fiber *fiber;
    bool chosen; /* claimed through this queue, and no longer in it */
};

/* Parks `self` at the end of `queue`. Call it with `lock` held; it returns without it. The result
 * is park's. */
int wait_in(struct list *queue, struct spinlock *lock, struct waiter *waiter, weft_fiber *self,
            const char *waiting_for);

/* The steps of wait_in before and after the park, for waits with more to do in between.
 * waiter_add needs the lock held and park_begin called; waiter_leave takes the lock itself. */
void waiter_add(struct list *queue, struct waiter *waiter, weft_fiber *self);
void waiter_leave(struct waiter *waiter, struct spinlock *lock);

/* With the lock held: claims this waiter, the first that can be claimed, or all into `claimed`. */
bool waiter_claim(struct waiter *waiter);
struct waiter *claim_first(struct list *queue);
void claim_all(struct list *queue, struct list *claimed);

/* With the lock released: wakes what was claimed. `waiter` may be NULL. */
void wake_claimed(struct waiter *waiter, int reason);
void wake_all_claimed(struct list *claimed, int reason);

/* Stops the program if anything is still in the queue of a `kind` that is about to be freed. */
void require_no_waiters(struct list *queue, struct spinlock *lock, const char *kind);
