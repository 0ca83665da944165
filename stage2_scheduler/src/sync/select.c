/* Select: one wait, with a waiter in the queue of every case.
 *
 * Only one waker can claim the fiber (see wait.c), so exactly one case happens. A case must not
 * become ready unnoticed, between our attempt and our wait. So all the channels stay locked until
 * the fiber is in every queue. Every select locks them in order of address, so two cannot
 * deadlock. */
#include "channel.h"

#include <stdlib.h>

struct lock_set {
    struct wait_lock *locks[WEFT_SELECT_MAX]; /* distinct, lowest address first */
    int count;
};

static void add_lock(struct lock_set *set, struct wait_lock *lock)
{
    int place = 0;
    while (place < set->count && set->locks[place] < lock)
        place++;
    if (place < set->count && set->locks[place] == lock)
        return;
    for (int i = set->count++; i > place; i--)
        set->locks[i] = set->locks[i - 1];
    set->locks[place] = lock;
}

static void lock_all(struct lock_set *set, const struct weft_select_case *cases, int count)
{
    set->count = 0;
    for (int i = 0; i < count; i++)
        if (cases[i].channel)
            add_lock(set, wait_lock_of(cases[i].channel));
    for (int i = 0; i < set->count; i++)
        wait_lock(set->locks[i]);
}

/* The lock under which a partner was woken comes last, because waking takes other locks. */
static void unlock_all(const struct lock_set *set)
{
    struct wait_lock *last = NULL;
    for (int i = 0; i < set->count; i++) {
        if (set->locks[i]->first_woken)
            last = set->locks[i];
        else
            wait_unlock(set->locks[i]);
    }
    if (last)
        wait_unlock(last);
}

/* Tries the cases in random order, so that a busy channel cannot starve the others. Returns the
 * one that went ahead, or -1. */
static int attempt_any(struct weft_select_case *cases, int count)
{
    static _Thread_local unsigned seed;
    int untried[WEFT_SELECT_MAX];
    for (int i = 0; i < count; i++)
        untried[i] = i;

    for (int left = count; left > 0; left--) {
        int pick = rand_r(&seed) % left, index = untried[pick];
        untried[pick] = untried[left - 1];
        struct weft_select_case *option = &cases[index];
        if (!option->channel)
            continue;
        int error = channel_attempt(option->channel, option->send, option->value);
        if (error != EAGAIN) {
            option->closed = error == EPIPE;
            return index;
        }
    }
    return -1;
}

/* Call it with the channels locked; it unlocks them. */
static int wait_for_any(struct weft_select_case *cases, int count, const struct lock_set *locks,
                        weft_fiber *self)
{
    static const struct wait_kind selecting = {.name = "select"};
    struct waiter waiters[count + 1]; /* an array cannot be empty */
    wait_begin(self, &selecting, cases);
    for (int i = 0; i < count; i++) {
        weft_channel *channel = cases[i].channel;
        waiters[i] = (struct waiter){.data = cases[i].value};
        if (channel)
            wait_add(self, &waiters[i], cases[i].send ? &channel->senders : &channel->receivers,
                     wait_lock_of(channel));
    }
    unlock_all(locks);

    int result = park(self);
    for (int i = 0; i < count; i++) {
        if (waiters[i].chosen) {
            cases[i].closed = result == EPIPE;
            return i;
        }
    }
    return errno_result(result);
}

/* If `self` is NULL, it fails with EAGAIN instead of waiting. */
static int choose(struct weft_select_case *cases, int count, weft_fiber *self)
{
    if (count < 0 || count > WEFT_SELECT_MAX)
        return errno_result(EINVAL);
    for (int i = 0; i < count; i++)
        cases[i].closed = false;

    struct lock_set locks;
    lock_all(&locks, cases, count);
    int winner = attempt_any(cases, count);
    if (winner < 0 && self)
        return wait_for_any(cases, count, &locks, self);
    unlock_all(&locks);
    return winner < 0 ? errno_result(EAGAIN) : winner;
}

int weft_select(struct weft_select_case *cases, int count)
{
    weft_fiber *self = fiber_self("weft_select");
    int error = checkpoint(self);
    return error ? errno_result(error) : choose(cases, count, self);
}

int weft_try_select(struct weft_select_case *cases, int count)
{
    return choose(cases, count, NULL);
}
