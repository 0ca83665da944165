/* Step 2.4: races between work that arrives and workers that go to sleep. */
#include <interleaved.h>
#include <semaphore.h>

/* A busy fiber spawns three fibers in turn, each as the other worker goes to sleep.
 * Expected: The other worker starts each of them. */
FIBER_TEST(spawn_against_going_to_sleep, 2)
{
    for (int i = 0; i < 3; i++) {
        weft_detach(spawn(reporting_fiber, NULL));
        block_for_event("the idle worker starts the new fiber");
    }
}

static void park_and_report(void *rounds)
{
    for (int i = 0; i < AS_NUMBER(rounds); i++) {
        park_once(NULL);
        report_event();
    }
}

static void wake_three_times(void)
{
    weft_fiber *fiber = start_elsewhere(park_and_report, AS_ARG(3));
    for (int i = 0; i < 3; i++) {
        weft_wake(fiber);
        block_for_event("the worker of the woken fiber runs it");
    }
    join(fiber);
}

/* A busy fiber wakes a fiber of another worker three times, each as that worker goes to sleep.
 * Expected: The woken fiber runs each time. */
TEST(wake_against_going_to_sleep)
{
    run_on_fibers(2, wake_three_times);
}

/* The same is tried with a third worker, which is idle too.
 * Expected: The wake-up reaches the fiber's own worker, and not just any. */
TEST(wake_up_reaches_the_right_worker)
{
    run_on_fibers(3, wake_three_times);
}

static sem_t released;

static void report_and_stay_busy(void *arg)
{
    (void)arg;
    report_event();
    while (sem_wait(&released) < 0)
        continue;
}

/* A busy fiber spawns two fibers at once, while two workers are idle or about to be. Each new fiber
 * keeps its worker busy.
 * Expected: Both start. */
FIBER_TEST(two_new_fibers_wake_two_workers, 3)
{
    sem_init(&released, 0, 0);
    for (int asleep = 0; asleep < 2; asleep++) {
        pass_seconds(asleep);
        weft_fiber *a = spawn(report_and_stay_busy, NULL), *b = spawn(report_and_stay_busy, NULL);
        block_for_event("an idle worker starts one of the two new fibers");
        block_for_event("the second idle worker starts the other new fiber");
        sem_post(&released);
        sem_post(&released);
        join(a);
        join(b);
    }
}

static void park_then_stay_busy(void *arg)
{
    park_once(arg);
    report_and_stay_busy(arg);
}

/* Two workers sleep. At one moment a fiber of one of them is woken, and a new fiber is spawned. The
 * woken fiber keeps its worker busy.
 * Expected: The new fiber starts too, whichever worker was woken for it. */
FIBER_TEST(worker_that_is_woken_twice_passes_one_on, 3)
{
    sem_init(&released, 0, 0);
    for (int wake_first = 0; wake_first < 2; wake_first++) {
        weft_fiber *parked = start_elsewhere(park_then_stay_busy, NULL);
        pass_seconds(1);
        if (wake_first)
            weft_wake(parked);
        weft_fiber *fresh = spawn(reporting_fiber, NULL);
        if (!wake_first)
            weft_wake(parked);
        block_for_event("the woken fiber or the new one runs");
        block_for_event("both the woken fiber and the new one run");
        sem_post(&released);
        join(parked);
        join(fresh);
    }
}

static void add_one(void *counter)
{
    pid_t thread = gettid();
    ++*(int *)counter;
    weft_yield();
    expect(gettid() == thread, "a fiber was on another thread after weft_yield");
}

static void spawn_and_count(void *count)
{
    int runs[3] = {0};
    weft_fiber *fibers[3];
    for (int i = 0; i < AS_NUMBER(count); i++)
        fibers[i] = spawn(add_one, &runs[i]);
    join_all(fibers, AS_NUMBER(count));
    for (int i = 0; i < AS_NUMBER(count); i++)
        expect_equal("how often a fiber ran", runs[i], 1);
}

/* A worker takes new fibers from its own queue while two others try to take the same ones.
 * Expected: Each fiber runs exactly once, and stays where it started. */
FIBER_TEST(thieves_against_the_owner, 3)
{
    spawn_and_count(AS_ARG(3));
}

/* Two workers each have new fibers, and run out of work at the same time.
 * Expected: Each fiber runs exactly once, and the workers do not wait for each other's locks. */
FIBER_TEST(two_workers_steal_from_each_other, 2)
{
    weft_fiber *other = start_elsewhere(spawn_and_count, AS_ARG(2));
    spawn_and_count(AS_ARG(2));
    join(other);
}

static void end_elsewhere(void *arg)
{
    weft_detach(start_elsewhere(do_nothing, arg));
}

/* The last fiber ends just as the other workers go to sleep: on worker 0, and on another.
 * Expected: weft_run returns. */
TEST(end_of_the_run_against_going_to_sleep)
{
    expect_result(weft_run(3, do_nothing, NULL), 0);
    expect_result(weft_run(3, end_elsewhere, NULL), 0);
}

/* After a few fibers have come and gone, two workers have nothing to do for 100 days.
 * Expected: They sleep all that time, and never wake up to look. They still wake for a new
 * fiber. */
FIBER_TEST(idle_workers_never_wake_up_to_look, 3)
{
    spawn_and_count(AS_ARG(2));
    pass_seconds(100L * 24 * 3600);
    join(start_elsewhere(do_nothing, NULL));
}
