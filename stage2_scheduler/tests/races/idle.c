/* A worker must not sleep through work. In each scenario the fiber that makes the work then holds
 * its thread, so only a worker that was idle, or about to be, can do it. */
#include <scenario.h>

enum { ROUNDS = 3 };

static void let_parent_go(void *arg)
{
    (void)arg;
    let_thread_go();
}

FIBER_TEST(idle_worker_takes_a_new_fiber, 2)
{
    for (int round = 0; round < ROUNDS; round++) {
        weft_detach(spawn(let_parent_go, NULL));
        wait_holding_thread();
    }
}

FIBER_TEST(idle_worker_runs_a_fiber_pinned_to_it, 2)
{
    for (int round = 0; round < ROUNDS; round++) {
        weft_detach(spawn_on(1, let_parent_go, NULL));
        wait_holding_thread();
    }
}

static void answer_each_wake(void *arg)
{
    (void)arg;
    for (int round = 0; round < ROUNDS; round++) {
        ck_assert_int_eq(weft_park(), 0);
        let_thread_go();
    }
}

FIBER_TEST(idle_worker_runs_a_fiber_that_was_woken, 2)
{
    weft_fiber *fiber = spawn_on(1, answer_each_wake, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        weft_wake(fiber);
        wait_holding_thread();
    }
    join(fiber);
}

/* The worker wakes for one reason while a producer picks it for another. */
FIBER_TEST(worker_that_is_waking_can_still_be_woken_later, 3)
{
    weft_fiber *fiber = spawn_on(1, answer_each_wake, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        weft_wake(fiber);
        let_others_run();
        weft_detach(spawn(let_parent_go, NULL));
        wait_holding_thread();
        wait_holding_thread();
        hold_thread_until_all_wait();
    }
    weft_detach(spawn(let_parent_go, NULL));
    wait_holding_thread();
    join(fiber);
}

static void meet(void *barrier)
{
    pthread_barrier_wait(barrier);
}

FIBER_TEST(three_fibers_meet_on_three_workers, 3)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 3);
    for (int round = 0; round < 2; round++) {
        weft_detach(spawn(meet, &barrier));
        weft_detach(spawn(meet, &barrier));
        meet(&barrier);
    }
}
