/* Sleeping and stealing, with no run and no threads. The tests play every worker themselves, so
 * they decide what happens between any two steps. */
#include "../src/scheduler.h"

#include <fibers.h>

static struct worker *const workers = runtime.workers;
static weft_fiber fibers[100];

static int sleeps, interrupts[3];
static void (*while_asleep)(struct worker *);

static void mock_poll(struct worker *worker, bool wait)
{
    if (!wait)
        return;
    sleeps++;
    ck_assert_msg(worker->rest == WORKER_ASLEEP, "a worker slept without being marked ASLEEP");
    if (while_asleep)
        while_asleep(worker);
}

static void mock_interrupt(struct worker *worker)
{
    interrupts[worker->index]++;
}

static void set_up(void)
{
    static const struct backend mock = {.poll = mock_poll, .interrupt = mock_interrupt};
    runtime.backend = &mock;
    runtime.worker_count = COUNT(interrupts);
    for (int i = 0; i < runtime.worker_count; i++) {
        workers[i] = (struct worker){.index = i};
        list_init(&workers[i].local);
        list_init(&workers[i].shared);
        list_init(&workers[i].inbox);
    }
}

static void share(struct worker *worker, int count)
{
    for (int i = 0; i < count; i++) {
        fibers[i].movable = true;
        queue_share(worker, &fibers[i]);
    }
}

static void expect_sleeps(struct worker *worker, int expected, const char *with)
{
    sleeps = 0;
    idle_sleep(worker);
    ck_assert_msg(sleeps == expected, "with %s, expected %d sleeps but got %d", with, expected,
                  sleeps);
    ck_assert_msg(worker->rest == WORKER_AWAKE, "with %s, the worker was not left AWAKE", with);
}

TEST_WITH_LIMIT(a_worker_sleeps_only_with_nothing_to_do, LAB_SECONDS)
{
    set_up();
    expect_sleeps(&workers[0], 1, "nothing to do");
    workers[0].inbox_count = 1;
    expect_sleeps(&workers[0], 0, "a fiber in the inbox");
    set_up();
    share(&workers[0], 1);
    expect_sleeps(&workers[0], 0, "a fiber in a shared queue");
    set_up();
    runtime.stopping = true;
    expect_sleeps(&workers[0], 0, "the run stopping");
}

static void summon(struct worker *worker)
{
    (void)worker;
    idle_summon();
}

TEST_WITH_LIMIT(a_sleeper_can_be_summoned_again_and_again, LAB_SECONDS)
{
    set_up();
    for (int round = 1; round <= 3; round++) {
        while_asleep = NULL;
        expect_sleeps(&workers[0], 1, "nothing to do");
        while_asleep = summon;
        expect_sleeps(&workers[0], 1, "nothing to do");
        ck_assert_msg(interrupts[0] == round, "summons number %d did not interrupt the sleeper",
                      round);
    }
}

/* `sleepers` is private to idle.c, but idle_summon looks at no mark while it is 0. */
TEST_WITH_LIMIT(a_worker_that_wakes_is_no_longer_counted, LAB_SECONDS)
{
    set_up();
    expect_sleeps(&workers[0], 1, "nothing to do");
    workers[0].inbox_count = 1;
    expect_sleeps(&workers[0], 0, "a fiber in the inbox");
    workers[1].rest = WORKER_ASLEEP;
    idle_summon();
    ck_assert_msg(interrupts[1] == 0, "no worker is in idle_sleep, but `sleepers` is not 0");
}

/* Worker 1 falls asleep, then worker 0, and then two fibers come. */
static void two_sleep_and_work_comes(struct worker *worker)
{
    if (worker->index == 1) {
        idle_sleep(&workers[0]);
        return;
    }
    share(worker, 2);
    ck_assert_msg(interrupts[0] == 1 && interrupts[1] == 0,
                  "expected two new fibers to summon one sleeper, but they summoned %d",
                  interrupts[0] + interrupts[1]);
}

static void wake_up_one_by_one(struct worker *worker)
{
    two_sleep_and_work_comes(worker);
    if (worker->index == 0)
        return;
    ck_assert_msg(interrupts[1] == 1, "a summoned worker left work behind and summoned nobody");
    while (queue_pop(&workers[0])) /* so that worker 1 has nothing to steal */
        continue;
}

TEST_WITH_LIMIT(a_summoned_worker_summons_the_next, LAB_SECONDS)
{
    set_up();
    while_asleep = wake_up_one_by_one;
    expect_sleeps(&workers[1], 2, "two idle workers");
}

/* Empties the worker's queue, which must hold just the fibers from `first` up to before `end`. */
static void expect_queue(struct worker *worker, int first, int end, const char *who)
{
    ck_assert_msg(!worker->lock.held, "the lock of the %s is still held", who);
    ck_assert_msg(worker->shared_count == end - first,
                  "expected the %s to have a shared_count of %d, but it is %d", who, end - first,
                  (int)worker->shared_count);
    for (int i = first; i < end; i++)
        ck_assert_msg(queue_pop(worker) == &fibers[i], "expected fiber %d next in the %s's queue",
                      i, who);
    ck_assert_msg(list_is_empty(&worker->shared), "the %s has more fibers than it counts", who);
}

TEST_WITH_LIMIT(a_thief_takes_the_older_half, LAB_SECONDS)
{
    static const struct {
        int there, taken;
    } cases[] = {{1, 1}, {2, 1}, {5, 3}, {8, 4}, {100, 32}};
    for (int i = 0; i < COUNT(cases); i++) {
        set_up();
        share(&workers[2], cases[i].there);
        ck_assert_msg(queue_steal(&workers[0]), "a thief found nothing among %d shared fibers",
                      cases[i].there);
        expect_queue(&workers[0], 0, cases[i].taken, "thief");
        expect_queue(&workers[2], cases[i].taken, cases[i].there, "victim");
    }
}
