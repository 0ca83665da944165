/* Step 2.4: stealing, and idle workers that sleep. More races are in races/. */
#include <on_fibers.h>
#include <os_threads.h>

enum { WORKERS = 4 };

static atomic_int progress;

/* One fiber keeps worker 0 busy, and three workers have nothing to do.
 * Expected: They sleep: they use no CPU time, and do not wake up to look. */
FIBER_TEST(idle_workers_sleep, WORKERS)
{
    expect_idle("before the first spawn");
    for (int i = 0; i < 10; i++)
        join(spawn_elsewhere(do_nothing, NULL));
    expect_idle("after some fibers have come and gone");
}

static void *watch_then_wake(void *fiber)
{
    expect_idle("while the only fiber is parked");
    weft_wake(fiber);
    return NULL;
}

static void park_while_watched(void)
{
    pthread_t thread = start_thread(watch_then_wake, weft_self());
    park_once(NULL);
    pthread_join(thread, NULL);
}

/* The only fiber parks, until a thread that is no worker wakes it.
 * Expected: Every worker sleeps meanwhile, worker 0 too, and the wake reaches the right one. */
TEST(all_workers_sleep_while_every_fiber_waits)
{
    run_on_fibers(1, park_while_watched);
    run_on_fibers(WORKERS, park_while_watched);
}

static void meet(void *goal)
{
    progress++;
    block_until(&progress, AS_NUMBER(goal), "a sleeping worker wakes for each new fiber");
}

static void spawn_a_burst(void *arg)
{
    (void)arg;
    weft_fiber *fibers[8];
    int workers = weft_worker_count();
    progress = 0;
    until_others_sleep();
    for (int i = 1; i < workers; i++)
        fibers[i] = spawn(meet, AS_ARG(workers));
    meet(AS_ARG(workers));
    join_all(fibers + 1, workers - 1);
}

static void spawn_bursts(void)
{
    for (int i = 0; more_rounds(i, 5); i++) {
        spawn_a_burst(NULL);
        join(spawn_elsewhere(spawn_a_burst, NULL));
    }
}

/* While the other workers sleep, a fiber spawns one fiber for each of them at once. All of these
 * fibers then keep their threads busy.
 * Expected: Every worker wakes and starts one, whichever worker the parent is on. */
TEST(burst_of_fibers_wakes_every_worker)
{
    run_on_fibers(2, spawn_bursts);
    run_on_fibers(3, spawn_bursts);
    run_on_fibers(8, spawn_bursts);
}

static void count_run(void *arg)
{
    (void)arg;
    progress++;
}

/* A fiber spawns 1,000 fibers, and then keeps its thread busy.
 * Expected: The other worker runs all of them, the last one too, and each only once. */
FIBER_TEST(idle_worker_takes_every_new_fiber, 2)
{
    int count = scaled(1000);
    until_others_sleep();
    for (int i = 0; i < count; i++)
        weft_detach(spawn(count_run, NULL));
    block_until(&progress, count, "the idle worker runs all the fibers of a busy one");
    until_others_sleep();
    expect_equal("how often the fibers ran", progress, count);
}

static atomic_int released;

static void hold_worker(void *arg)
{
    (void)arg;
    block_until(&released, 1, "the test goes on");
}

static void wake_parent_then_stay_busy(void *parent)
{
    weft_wake(parent);
    weft_detach(spawn(count_run, NULL));
    released = true;
    block_until(&progress, 1, "a worker that becomes idle starts a new fiber of a busy worker");
}

/* A busy worker has a fiber that has run in front of one that has not. Then the other worker
 * finishes its own work.
 * Expected: It starts the new fiber before it goes to sleep. */
FIBER_TEST(new_fiber_is_found_behind_one_that_has_run, 2)
{
    weft_fiber *holder = spawn_elsewhere(hold_worker, NULL);
    weft_fiber *busy = spawn(wake_parent_then_stay_busy, weft_self());
    park_once(NULL);
    join(busy);
    join(holder);
}

static weft_mutex *mutex;
static weft_channel *channel;

static void wait_in_every_way(void *arg)
{
    park_once(arg);
    progress++;
    weft_mutex_lock(mutex);
    weft_mutex_unlock(mutex);
    progress++;
    receive_number(channel);
    progress++;
    send_number(channel, 1);
    send_number(channel, 2);
    progress++;
    assert_fails(weft_channel_send(channel, &(int){3}), EPIPE);
    progress++;
}

/* A fiber waits in each way in turn, while its worker and others sleep. A busy fiber ends each
 * wait.
 * Expected: The worker of the waiting fiber wakes each time. */
FIBER_TEST(sleeping_worker_wakes_for_its_own_fiber, WORKERS)
{
    for (int i = 0; more_rounds(i, 5); i++) {
        progress = 0;
        mutex = new_mutex();
        channel = new_channel(1);
        weft_mutex_lock(mutex);
        weft_fiber *waiter = spawn_elsewhere(wait_in_every_way, NULL);
        until_others_sleep();
        weft_wake(waiter);
        block_until(&progress, 1, "a weft_wake wakes the fiber's worker");
        until_others_sleep();
        weft_mutex_unlock(mutex);
        block_until(&progress, 2, "an unlock wakes the worker of the fiber that waits");
        until_others_sleep();
        send_number(channel, 0);
        block_until(&progress, 3, "a send wakes the worker of the receiver");
        until_others_sleep();
        receive_number(channel);
        block_until(&progress, 4, "a receive wakes the worker of the sender");
        until_others_sleep();
        weft_channel_close(channel);
        block_until(&progress, 5, "a close wakes the worker of the sender");
        join(waiter);
        weft_mutex_destroy(mutex);
        weft_channel_destroy(channel);
    }
}

static void lock_and_receive(void *arg)
{
    (void)arg;
    weft_mutex_lock(mutex);
    receive_number(channel);
    weft_mutex_unlock(mutex);
}

static void join_other(void *fiber)
{
    join(fiber);
}

/* Fibers on the other workers wait for a channel, a mutex and a join.
 * Expected: Their workers sleep until the waits end. */
FIBER_TEST(waiting_fibers_keep_no_worker_awake, 3)
{
    mutex = new_mutex();
    channel = new_channel(1);
    weft_fiber *a = spawn_elsewhere(lock_and_receive, NULL);
    weft_fiber *b = spawn_elsewhere(lock_and_receive, NULL);
    weft_fiber *joiner = spawn_elsewhere(join_other, b);
    expect_idle("while fibers wait for a channel, a mutex and a join");
    send_number(channel, 1);
    send_number(channel, 2);
    join(a);
    join(joiner);
    weft_mutex_destroy(mutex);
    weft_channel_destroy(channel);
}

static void watch_with_parent_ready(void *parent)
{
    released = true;
    weft_wake(parent);
    expect_idle("while a fiber is ready on a busy worker, and no other worker may take it");
}

/* A fiber that has run is ready on a busy worker. The other worker has nothing to do.
 * Expected: It sleeps, because there is nothing that it may take. */
FIBER_TEST(fiber_of_a_busy_worker_keeps_no_other_awake, 2)
{
    weft_fiber *holder = spawn_elsewhere(hold_worker, NULL);
    weft_fiber *watcher = spawn(watch_with_parent_ready, weft_self());
    park_once(NULL);
    join(watcher);
    join(holder);
}

static void end_when_others_sleep(void *arg)
{
    (void)arg;
    until_others_sleep();
}

static void end_elsewhere(void *arg)
{
    weft_detach(spawn_elsewhere(end_when_others_sleep, arg));
}

/* The last fiber ends while all other workers sleep: once on worker 0, and once on another.
 * Expected: All workers wake, and weft_run returns. */
TEST(end_of_the_run_wakes_every_worker)
{
    expect_result(weft_run(WORKERS, end_when_others_sleep, NULL), 0);
    expect_result(weft_run(WORKERS, end_elsewhere, NULL), 0);
}

/* A fiber spawns fibers one at a time, just as the other worker finishes the one before and goes to
 * sleep.
 * Expected: No wake-up is lost. */
FIBER_TEST(worker_that_is_falling_asleep_misses_no_fiber, 2)
{
    unsigned seed = 1;
    for (int i = 0; more_rounds(i, scaled(3000)); i++) {
        weft_detach(spawn(count_run, NULL));
        for (int spins = 0; spins < 20000 && progress <= i; spins++)
            continue;
        block_until(&progress, i + 1, "the other worker starts the new fiber");
        for (volatile unsigned spins = test_random(&seed, 2000); spins > 0; spins--)
            continue;
    }
}
