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

FIBER_TEST(each_worker_spawns_while_the_other_steals, 2)
{
    weft_fiber *other = spawn_on(1, spawn_and_count, NULL);
    spawn_and_count(NULL);
    join(other);
}

static int outside_runs[2 * FIBERS];

static void *spawn_from_outside(void *first)
{
    for (int i = 0; i < COUNT(outside_runs); i++)
        weft_detach(spawn(count_run, &outside_runs[i]));
    weft_wake(first);
    return NULL;
}

static void wait_for_the_spawner(void)
{
    pthread_t thread = start_thread(spawn_from_outside, weft_self());
    ck_assert_int_eq(weft_park(), 0);
    pthread_join(thread, NULL);
}

/* Work reaches the queues of workers that are in the middle of a steal. */
TEST(two_thieves_rob_each_other)
{
    run_on_fibers(2, wait_for_the_spawner);
    for (int i = 0; i < COUNT(outside_runs); i++)
        ck_assert_int_eq(outside_runs[i], 1);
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

static atomic_int wakes;

static void yield_then_park(void *rounds)
{
    for (; *(int *)rounds < 3; ++*(int *)rounds) {
        weft_yield();
        while (wakes <= *(int *)rounds)
            ck_assert_int_eq(weft_park(), 0);
    }
}

/* A thief may run the fiber, and park it, before its old worker has finished putting it away. */
FIBER_TEST(fiber_is_stolen_as_it_yields, 2)
{
    int rounds = 0;
    weft_fiber *fiber = spawn_migratable(yield_then_park, &rounds);
    for (int i = 0; i < 3; i++) {
        for (int turn = 0; turn < 3; turn++)
            weft_yield();
        hold_thread_until_all_wait();
        wakes++;
        weft_wake(fiber);
    }
    join(fiber);
    ck_assert_int_eq(rounds, 3);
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
