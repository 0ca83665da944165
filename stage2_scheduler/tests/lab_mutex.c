/* The mutex, with a fiber on another worker acting in each gap of a lock or an unlock. */
#include "../src/sync/mutex.h"

#include <rivals.h>
#include <weft/internal/worker.h>

enum { GAPS = 6 }; /* enough for a call that takes the spinlock three times */

static weft_mutex *mutex;
static weft_fiber *first, *other;
static atomic_bool holding, go, done;

static bool is_parked(weft_fiber *fiber)
{
    return weft_fiber_state(fiber) == WEFT_FIBER_PARKED;
}

/* The rival. It holds its thread until the other fiber has done what it can. */
static void let_other_act(void)
{
    go = true;
    while (!done && !is_parked(other))
        sched_yield();
}

static void start_other(void (*fn)(void *))
{
    mutex = weft_mutex_create();
    first = weft_self();
    holding = go = done = false;
    other = spawn_on(1, fn, NULL);
}

static void finish_other(int skip)
{
    ck_assert_msg(rival_end() || skip > 0, "the mutex was changed without its spinlock");
    go = true;
    join(other);
    weft_mutex_destroy(mutex);
}

static void unlock_on_cue(void *arg)
{
    (void)arg;
    weft_mutex_lock(mutex);
    holding = true;
    while (!go && !is_parked(first))
        sched_yield();
    weft_mutex_unlock(mutex);
    done = true;
}

static void unlock_in_each_gap_of_a_lock(void)
{
    for (int skip = 0; skip < GAPS; skip++) {
        start_other(unlock_on_cue);
        while (!holding)
            sched_yield();
        rival_at(&mutex->lock, skip, let_other_act);
        weft_mutex_lock(mutex);
        ck_assert_msg(mutex->owner == first, "weft_mutex_lock returned without owning the mutex");
        weft_mutex_unlock(mutex);
        finish_other(skip);
    }
}

RACE_TEST(an_unlock_during_a_lock_is_not_missed)
{
    run_on_fibers(2, unlock_in_each_gap_of_a_lock);
}

static atomic_bool leave;

static void lock_on_cue(void *arg)
{
    (void)arg;
    while (!go)
        sched_yield();
    weft_mutex_lock(mutex);
    holding = true;
    done = true;
    while (!leave && !is_parked(first))
        sched_yield();
    holding = false;
    weft_mutex_unlock(mutex);
}

static void lock_in_each_gap_of_a_lock(void)
{
    for (int skip = 0; skip < GAPS; skip++) {
        leave = false;
        start_other(lock_on_cue);
        rival_at(&mutex->lock, skip, let_other_act);
        weft_mutex_lock(mutex);
        const char *point = rival_end();
        ck_assert_msg(!holding, "two fibers hold the mutex: the other one locked it just %s",
                      point);
        leave = true;
        weft_mutex_unlock(mutex);
        finish_other(skip);
    }
}

RACE_TEST(two_locks_at_once_make_one_owner)
{
    run_on_fibers(2, lock_in_each_gap_of_a_lock);
}

static void lock_in_each_gap_of_an_unlock(void)
{
    leave = true;
    for (int skip = 0; skip < GAPS; skip++) {
        start_other(lock_on_cue);
        weft_mutex_lock(mutex);
        rival_at(&mutex->lock, skip, let_other_act);
        weft_mutex_unlock(mutex);
        const char *point = rival_end();
        ck_assert_msg(mutex->owner || !is_parked(other),
                      "the mutex is free, but a fiber that came just %s still waits for it", point);
        finish_other(skip);
    }
}

RACE_TEST(a_lock_during_an_unlock_is_not_left_waiting)
{
    run_on_fibers(2, lock_in_each_gap_of_an_unlock);
}

static void lock_once(void *arg)
{
    (void)arg;
    weft_mutex_lock(mutex);
    ck_assert_msg(!weft_self()->shielded, "weft_mutex_lock left its caller shielded");
    weft_mutex_unlock(mutex);
}

LAB_TEST(a_fiber_that_wants_a_held_mutex_parks, 1)
{
    mutex = weft_mutex_create();
    weft_mutex_lock(mutex);
    other = spawn(lock_once, NULL);
    weft_yield();
    ck_assert_msg(is_parked(other), "expected a fiber that wants a held mutex to be parked");
    weft_mutex_unlock(mutex);
    ck_assert_msg(mutex->owner == other, "expected the unlock to make the waiter the owner");
    join(other);
    weft_mutex_destroy(mutex);
}

static void note_turn(void *had_turn)
{
    *(bool *)had_turn = true;
}

LAB_TEST(locking_a_free_mutex_spends_the_budget, 1)
{
    bool had_turn = false;
    mutex = weft_mutex_create();
    other = spawn(note_turn, &had_turn);
    for (int i = 0; i <= CALL_BUDGET; i++) {
        weft_mutex_lock(mutex);
        weft_mutex_unlock(mutex);
    }
    ck_assert_msg(had_turn, "a fiber locked a mutex %d times and never let another run",
                  CALL_BUDGET + 1);
    join(other);
    weft_mutex_destroy(mutex);
}
