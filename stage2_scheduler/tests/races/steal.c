/* Fibers that move between workers. */
#include <scenario.h>

enum { FIBERS = 4 };

static void count_run(void *runs)
{
    ++*(int *)runs;
}

static void spawn_and_count(void *arg)
{
    (void)arg;
    int runs[FIBERS] = {0};
    weft_fiber *fibers[FIBERS];
    for (int i = 0; i < FIBERS; i++)
        fibers[i] = spawn(count_run, &runs[i]);
    for (int i = 0; i < FIBERS; i++) {
        join(fibers[i]);
        ck_assert_int_eq(runs[i], 1);
    }
}

FIBER_TEST(thieves_and_their_victim_run_each_fiber_once, 3)
{
    spawn_and_count(NULL);
}

FIBER_TEST(two_workers_steal_from_each_other, 2)
{
    weft_fiber *other = spawn_on(1, spawn_and_count, NULL);
    spawn_and_count(NULL);
    join(other);
}

static void yield_and_count(void *turns)
{
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq((*(int *)turns)++, i);
        weft_yield();
    }
}

FIBER_TEST(migratable_fiber_runs_on_one_worker_at_a_time, 3)
{
    int turns[2] = {0};
    weft_fiber *a = spawn_migratable(yield_and_count, &turns[0]);
    weft_fiber *b = spawn_migratable(yield_and_count, &turns[1]);
    join(a);
    join(b);
    ck_assert_int_eq(turns[0] + turns[1], 6);
}

static atomic_int parks_ended;

static void park_three_times(void *arg)
{
    (void)arg;
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq(weft_park(), 0);
        ck_assert_int_eq(parks_ended++, i);
        let_thread_go();
    }
}

/* The wake may come while the fiber is still on its stack, with a third worker ready to steal. */
FIBER_TEST(migratable_fiber_is_woken_while_it_parks, 3)
{
    weft_fiber *fiber = spawn_migratable(park_three_times, NULL);
    for (int i = 0; i < 3; i++) {
        weft_wake(fiber);
        wait_holding_thread();
    }
    join(fiber);
}
