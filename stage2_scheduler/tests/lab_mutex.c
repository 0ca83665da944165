/* The mutex's hand-over and budget. Its races are in races/. */
#include "../src/inspect/inspect.h"

#include <fibers.h>
#include <weft/internal/worker.h>
#include <weft/sync.h>

static weft_mutex *mutex;
static weft_fiber *other;

static bool is_parked(weft_fiber *fiber)
{
    return weft_fiber_state(fiber) == WEFT_FIBER_PARKED;
}

static void lock_once(void *arg)
{
    (void)arg;
    weft_mutex_lock(mutex);
    ck_assert_msg(!weft_self()->shielded, "weft_mutex_lock left its caller shielded");
    ck_assert_msg(!notes_of(weft_self())->blocked, "the end of the wait was not noted");
    weft_mutex_unlock(mutex);
}

LAB_TEST(a_fiber_that_wants_a_held_mutex_parks, 1)
{
    mutex = weft_mutex_create();
    weft_mutex_lock(mutex);
    other = spawn(lock_once, NULL);
    weft_yield();
    ck_assert_msg(is_parked(other), "expected a fiber that wants a held mutex to be parked");
    ck_assert_msg(notes_of(other)->blocked, "the deadlock report was not told of the wait");
    weft_mutex_unlock(mutex);
    ck_assert_msg(!weft_mutex_try_lock(mutex), "expected the unlock to make the waiter the owner");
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
