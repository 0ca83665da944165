/* Which fibers move between workers, and which do not. */
#include <fibers.h>
#include <sched.h>
#include <stdatomic.h>

enum { WORKERS = 4 };

static atomic_int arrived;

/* Holds its worker until one fiber runs on every worker. */
static void meet(void *arg)
{
    (void)arg;
    arrived++;
    while (arrived < WORKERS)
        sched_yield();
}

FIBER_TEST(new_fibers_reach_every_idle_worker, WORKERS)
{
    for (int i = 1; i < WORKERS; i++)
        weft_detach(spawn(meet, NULL));
    meet(NULL);
    ck_assert_int_eq(arrived, WORKERS);
}

static void stay(void *worker)
{
    int home = worker ? *(int *)worker : weft_worker_index();
    for (int i = 0; i < 100; i++) {
        ck_assert_int_eq(weft_worker_index(), home);
        weft_yield();
    }
}

FIBER_TEST(pinned_and_started_fibers_stay, WORKERS)
{
    static int numbers[WORKERS] = {0, 1, 2, 3};
    for (int i = 0; i < 20; i++) {
        weft_detach(spawn_on(i % WORKERS, stay, &numbers[i % WORKERS]));
        weft_detach(spawn(stay, NULL));
    }
}

static atomic_bool moved;

static void hog(void *arg)
{
    (void)arg;
    while (!moved)
        sched_yield();
}

static void leave_hogged_worker(void *arg)
{
    int first = weft_worker_index();
    weft_detach(spawn_on(first, hog, arg));
    while (weft_worker_index() == first)
        weft_yield();
    moved = true;
}

FIBER_TEST(migratable_fiber_leaves_a_busy_worker, 2)
{
    join(spawn_migratable(leave_hogged_worker, NULL));
    ck_assert(moved);
}

enum { CROWD = 200, TURNS = 50 };

static struct runner {
    atomic_int inside;
    int turns;
} runners[CROWD];

static void run_turns(void *arg)
{
    struct runner *runner = arg;
    for (int i = 0; i < TURNS; i++) {
        if (runner->inside++ != 0)
            ck_abort_msg("a fiber ran on two workers at once");
        runner->turns++;
        runner->inside--;
        weft_yield();
    }
}

static void spawn_crowd(void)
{
    for (int i = 0; i < CROWD; i++)
        weft_detach(spawn_migratable(run_turns, &runners[i]));
}

TEST(every_turn_of_a_stolen_fiber_runs_once)
{
    run_on_fibers(8, spawn_crowd);
    for (int i = 0; i < CROWD; i++)
        ck_assert_int_eq(runners[i].turns, TURNS);
}
