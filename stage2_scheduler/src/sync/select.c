/* Select: one park, with a waiter in the queue of every case.
 *
 * The first partner to claim the fiber wins, as in any race of wakers, so exactly one case happens.
 * All the channels are locked from the first attempt until the fiber is in every queue, so no case
 * can become ready unnoticed. Locking in order of address keeps two selects from deadlocking. */
#include "channel.h"

#include <stdlib.h>

struct lock_set {
    weft_channel *channels[WEFT_SELECT_MAX]; /* distinct, lowest address first */
    int count;
};

static void add_channel(struct lock_set *set, weft_channel *channel)
{
    int place = 0;
    while (place < set->count && (uintptr_t)set->channels[place] < (uintptr_t)channel)
        place++;
    if (place < set->count && set->channels[place] == channel)
        return;
    for (int i = set->count++; i > place; i--)
        set->channels[i] = set->channels[i - 1];
    set->channels[place] = channel;
}

static void lock_all(struct lock_set *set, const struct weft_select_case *cases, int count)
{
    set->count = 0;
    for (int i = 0; i < count; i++)
        if (cases[i].channel)
            add_channel(set, cases[i].channel);
    for (int i = 0; i < set->count; i++)
        spin_lock(&set->channels[i]->lock);
}

static void unlock_all(const struct lock_set *set)
{
    for (int i = 0; i < set->count; i++)
        spin_unlock(&set->channels[i]->lock);
}

/* Tries the cases in random order, so that a busy channel cannot starve the others. Returns the
 * one that went ahead, or -1. */
static int attempt_any(struct weft_select_case *cases, int count, struct waiter **partner)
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
        int error = channel_attempt(option->channel, option->send, option->value, partner);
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
    struct transfer transfers[count + 1]; /* an array cannot be empty */
    park_begin(self, "select", cases);
    for (int i = 0; i < count; i++) {
        weft_channel *channel = cases[i].channel;
        transfers[i].value = cases[i].value;
        if (channel)
            waiter_add(cases[i].send ? &channel->senders : &channel->receivers,
                       &transfers[i].waiter, self);
    }
    unlock_all(locks);
    int reason = park(self), winner = -1;

    for (int i = 0; i < count; i++) {
        if (!cases[i].channel)
            continue;
        if (transfers[i].waiter.chosen)
            winner = i;
        waiter_leave(&transfers[i].waiter, &cases[i].channel->lock);
    }
    if (winner < 0)
        return errno_result(reason);
    cases[winner].closed = reason == EPIPE;
    return winner;
}

/* It waits if there is a fiber, `self`, to park. */
static int choose(struct weft_select_case *cases, int count, weft_fiber *self)
{
    if (count < 0 || count > WEFT_SELECT_MAX)
        return errno_result(EINVAL);
    for (int i = 0; i < count; i++)
        cases[i].closed = false;

    struct lock_set locks;
    struct waiter *partner = NULL;
    lock_all(&locks, cases, count);
    int winner = attempt_any(cases, count, &partner);
    if (winner < 0 && self)
        return wait_for_any(cases, count, &locks, self);
    unlock_all(&locks);
    wake_claimed(partner, 0);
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
