/* Step 3.1: the clock and sleeps, on one worker. Tests on an exact clock are in races/. */
#include <connections.h>
#include <time.h>

static weft_time monotonic(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

static void expect_between(const char *call, weft_time seen, weft_time low, weft_time high)
{
    expect(seen >= low && seen <= high, "%s: expected from %ld to %ld, but saw %ld", call,
           (long)low, (long)high, (long)seen);
}

/* weft_now and weft_after are called between two readings of CLOCK_MONOTONIC.
 * Expected: They agree with it. A negative duration gives now, and a huge one WEFT_FOREVER. */
TEST(clock_is_monotonic_nanoseconds)
{
    weft_time before = monotonic(), now = weft_now(), later = weft_after(HOUR);
    weft_time past = weft_after(-HOUR), long_past = weft_after(INT64_MIN), after = monotonic();
    expect_between("weft_now()", now, before, after);
    expect_between("weft_after(HOUR)", later, before + HOUR, after + HOUR);
    expect_between("weft_after(-HOUR)", past, before, after);
    expect_between("weft_after(INT64_MIN)", long_past, before, after);
    expect_result(weft_after(WEFT_FOREVER), WEFT_FOREVER);
    expect_result(weft_after(WEFT_FOREVER - 1000), WEFT_FOREVER);
}

/* A fiber sleeps for durations from 1 ns to 20 ms, and until moments that far away.
 * Expected: Each call returns 0, and never early, not even by a part of a millisecond. */
FIBER_TEST(sleep_never_ends_early, 1)
{
    static const weft_time durations[] = {1, 50000, 400000, 999999, 1000001, 1900000, 20000000};
    for (int i = 0; i < COUNT(durations); i++) {
        double start = clock_ms();
        expect_result(weft_sleep(durations[i]), 0);
        expect_not_early("weft_sleep", start, durations[i]);
        weft_time when = monotonic() + durations[i];
        expect_result(weft_sleep_until(when), 0);
        weft_time early = when - monotonic();
        expect(early <= 0, "weft_sleep_until returned %ld ns before its moment", (long)early);
    }
}

/* A fiber sleeps for 5 ms, up to 20 times.
 * Expected: At least one of these sleeps takes less than 40 ms. */
FIBER_TEST(sleep_is_not_much_too_long, 1)
{
    double best = 1e9;
    for (int i = 0; i < 20 && best >= 40; i++) {
        double start = clock_ms();
        weft_sleep(5 * WEFT_MS);
        double took = clock_ms() - start;
        best = took < best ? took : best;
    }
    expect(best < 40, "the shortest of 20 sleeps of 5 ms took %.0f ms", best);
}

/* With another fiber ready, a fiber sleeps for 0, for a negative time, and until a past moment.
 * Expected: Each call returns 0, after the other fiber has had a turn. */
FIBER_TEST(empty_sleep_gives_others_a_turn, 1)
{
    static const weft_time times[] = {0, -1, -HOUR, INT64_MIN};
    for (int i = 0; i < COUNT(times); i++) {
        weft_detach(spawn(note_word, "other"));
        expect_result(weft_sleep(times[i]), 0);
        note("after weft_sleep");
        weft_detach(spawn(note_word, "other"));
        expect_result(weft_sleep_until(times[i]), 0);
        note("after weft_sleep_until");
        expect_notes("other, after weft_sleep, other, after weft_sleep_until");
    }
}

static atomic_int woken;

static void sleep_briefly(void *arg)
{
    (void)arg;
    double start = clock_ms();
    expect_result(weft_sleep(5 * WEFT_MS), 0);
    expect_not_early("weft_sleep", start, 5 * WEFT_MS);
    woken++;
}

static void sleep_and_detach(void *arg)
{
    weft_sleep(WEFT_MS);
    weft_detach(spawn(sleep_briefly, arg));
}

/* The first fiber ends while a detached fiber still has to sleep. This is done in two runs.
 * Expected: weft_run returns only after the sleep. */
TEST(run_waits_for_sleeping_fibers)
{
    for (int i = 1; i <= 2; i++) {
        expect_result(weft_run(1, sleep_and_detach, NULL), 0);
        expect_equal("sleeps that had ended", woken, i);
    }
}

/* The machine may be so slow that a moment has passed before its sleep begins. Such a sleep has no
 * place in the order. So a sleep counts only once another fiber has seen it in time. */
static struct sleeper {
    weft_time moment; /* 0 while it is awake */
    bool counts;
} sleepers[300];

static void check_order(weft_time moment)
{
    weft_time now = monotonic();
    for (int i = 0; i < COUNT(sleepers); i++) {
        struct sleeper *other = &sleepers[i];
        expect(!other->counts || other->moment >= moment,
               "a fiber woke before another whose "
               "moment was %ld us earlier",
               (long)((moment - other->moment) / WEFT_US));
        other->counts |= other->moment > now;
    }
}

static void sleep_at_random(void *arg)
{
    struct sleeper *self = &sleepers[AS_NUMBER(arg)];
    unsigned seed = AS_NUMBER(arg) + 1;
    for (int i = 0; i < 4; i++) {
        check_order(0);
        weft_time moment = monotonic() + (1 + test_random(&seed, 20000)) * WEFT_US;
        self->moment = moment;
        expect_result(weft_sleep_until(moment), 0);
        expect(monotonic() >= moment, "weft_sleep_until returned before its moment");
        bool counts = self->counts;
        *self = (struct sleeper){0};
        check_order(counts ? moment : 0);
    }
}

/* First 7 and then 300 fibers sleep until random moments, four times each.
 * Expected: They wake in the order of their moments. */
FIBER_TEST(sleepers_wake_in_order, 1)
{
    weft_fiber *fibers[COUNT(sleepers)];
    const int counts[] = {7, scaled(COUNT(sleepers))};
    for (int round = 0; round < COUNT(counts); round++) {
        for (int i = 0; i < counts[round]; i++)
            fibers[i] = spawn(sleep_at_random, AS_ARG(i));
        join_all(fibers, counts[round]);
    }
}

static void sleep_until_moment(void *moment)
{
    expect_result(weft_sleep_until(*(weft_time *)moment), 0);
    woken++;
}

/* 5,000 fibers sleep until the very same moment.
 * Expected: All of them wake. */
FIBER_TEST(thousands_can_sleep_until_one_moment, 1)
{
    weft_time moment;
    for (int i = 0; i < scaled(5000); i++)
        weft_detach(spawn(sleep_until_moment, &moment));
    moment = weft_after(50 * WEFT_MS);
    sleep_until_count(&woken, scaled(5000), "all the sleepers wake");
}

static void answer_wakes(void *fiber)
{
    while (!woken) {
        weft_wake(fiber);
        weft_park();
    }
    weft_wake(fiber);
}

/* A fiber sleeps while another yields without pause, sleeps for 0, or trades wakes with a third.
 * Expected: The sleep ends, although the worker is never idle. */
FIBER_TEST(sleep_ends_while_others_are_always_ready, 1)
{
    static const char *const ways[] = {"yields", "sleeps for 0", "wakes a third and parks"};
    for (int way = 0; way < COUNT(ways); way++) {
        woken = 0;
        weft_fiber *sleeper = spawn(sleep_briefly, NULL);
        weft_fiber *partner = spawn(way == 2 ? answer_wakes : do_nothing, weft_self());
        for (double start = clock_ms(); !woken;) {
            expect(clock_ms() - start < PATIENCE_MS,
                   "a sleep of 5 ms does not end while another fiber %s in a loop", ways[way]);
            if (way == 0) {
                weft_yield();
            } else if (way == 1) {
                weft_sleep(0);
            } else {
                weft_park();
                weft_wake(partner);
            }
        }
        weft_wake(partner);
        join(sleeper);
        join(partner);
    }
}

/* A fiber sleeps for 5 ms, and another keeps the thread busy until that moment has long passed.
 * Expected: The worker notices that the moment has passed, and does not go to sleep. */
FIBER_TEST(late_sleeper_still_wakes, 1)
{
    weft_fiber *sleeper = spawn(sleep_briefly, NULL);
    weft_yield();
    block_thread(10);
    join(sleeper);
}

static void sleep_then_park(void *arg)
{
    sleep_briefly(arg);
    park_once(arg);
    woken++;
}

/* One fiber gets a weft_wake before a sleep, one during it, and one none. Each then parks.
 * Expected: A wake does not end the sleep, and is kept for the park. The third park waits. */
FIBER_TEST(sleeps_and_wakes_do_not_mix, 1)
{
    for (int yields = 0; yields < 2; yields++) {
        woken = 0;
        weft_fiber *fiber = spawn(sleep_then_park, NULL);
        if (yields)
            weft_yield();
        weft_wake(fiber);
        sleep_until_count(&woken, 2, "the wake is kept, and ends the park after the sleep");
        join(fiber);
    }
    woken = 0;
    weft_fiber *fiber = spawn(sleep_then_park, NULL);
    sleep_until_count(&woken, 1, "the sleep ends");
    let_others_run();
    expect(woken == 1, "after a sleep, weft_park returned with no weft_wake");
    weft_wake(fiber);
    join(fiber);
}

/* A signal interrupts the worker every millisecond while a fiber sleeps for 30 ms.
 * Expected: The sleep returns 0, and not early. */
FIBER_TEST(signal_does_not_end_a_sleep, 1)
{
    double start = clock_ms();
    start_signals();
    expect_result(weft_sleep(30 * WEFT_MS), 0);
    stop_signals();
    expect_not_early("weft_sleep", start, 30 * WEFT_MS);
}

static void sleep_long(void *duration)
{
    weft_sleep(*(const weft_time *)duration);
    ck_abort_msg("a sleep of %ld ns ended at once", (long)*(const weft_time *)duration);
}

static void start_long_sleeps(void)
{
    /* Each of the first three overflows a 32-bit count of some unit. */
    static weft_time durations[] = {
        (INT64_C(1) << 32) * WEFT_MS + WEFT_MS, (INT64_C(1) << 32) * WEFT_SECOND + WEFT_MS,
        (INT64_C(1) << 33) * WEFT_MS + WEFT_MS, WEFT_FOREVER - 1, WEFT_FOREVER};
    for (int i = COUNT(durations) - 1; i >= 0; i--) {
        weft_detach(spawn(sleep_long, &durations[i]));
        sleep_briefly(NULL);
    }
}

/* Fibers sleep for 50 days, for centuries and for WEFT_FOREVER. Short sleeps begin after them.
 * Expected: The short sleeps end, the long ones do not, and the worker then sleeps too. */
TEST(very_long_sleeps_do_not_overflow)
{
    run_in_background(1, start_long_sleeps);
    expect_idle("while the first moment is 50 days away");
}

static void start_endless_sleep(void)
{
    static weft_time duration = WEFT_FOREVER;
    weft_detach(spawn(sleep_long, &duration));
}

/* The only fiber sleeps for WEFT_FOREVER.
 * Expected: The worker sleeps: it uses no CPU time, and does not wake up to look. */
TEST(worker_sleeps_while_its_fibers_do)
{
    run_in_background(1, start_endless_sleep);
    expect_idle("while the only fiber sleeps for ever");
}

/* A fiber sleeps for 0.9 ms and for 1.9 ms, 20 times each.
 * Expected: The worker sleeps through the last part of a millisecond too, and does not spin. */
FIBER_TEST(short_sleeps_use_no_cpu_time, 1)
{
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind use CPU time themselves");
    for (weft_time duration = 900 * WEFT_US; duration < 2 * WEFT_MS; duration += WEFT_MS) {
        int costly = 0;
        for (int i = 0; i < 20; i++) {
            double before = cpu_ms();
            weft_sleep(duration);
            costly += cpu_ms() - before > 0.4;
        }
        expect(costly < 10, "%d of 20 sleeps of %ld us used more than 400 us of CPU time each",
               costly, (long)(duration / WEFT_US));
    }
}

static void sleep_a_moment(void *arg)
{
    (void)arg;
    weft_sleep(20 * WEFT_US);
}

static void sleep_in_a_crowd(void)
{
    weft_fiber *fibers[20];
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(sleep_a_moment, NULL);
    join_all(fibers, COUNT(fibers));
}

static void sleep_often(void)
{
    expect_no_leak("20 fibers that sleep and end", sleep_in_a_crowd, 30);
}

static void run_and_sleep(void)
{
    expect_result(weft_run(1, sleep_a_moment, NULL), 0);
}

/* Hundreds of fibers sleep and end, in one run and in many runs.
 * Expected: The process does not grow. */
TEST(sleeps_leave_nothing_behind)
{
    run_on_fibers(1, sleep_often);
    expect_no_leak("a weft_run with one sleep", run_and_sleep, 40);
}

/* examples/sleep_sort.c is run.
 * Expected: It prints its numbers in order. */
TEST(example_sleep_sort_works)
{
    const char *sorted = "10 20 30 50 70 90 \n", *output = "";
    /* On a busy machine, the moments can pass before the sleeps have begun. */
    for (int tries = 0; tries < 4 && strcmp(output, sorted); tries++)
        output = run_example("stage3/sleep_sort");
    expect_text("the output", output, sorted);
}
