#include <handles.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

static void sleep_and_mark(void *arg)
{
    const char *digit = arg;
    weft_time duration = (*digit - '0') * WEFT_SECOND;
    ck_assert_int_eq(weft_sleep(duration), 0);
    ck_assert_int_eq(fake_clock_elapsed(), duration);
    mark_step(*digit);
}

FAKE_CLOCK_TEST(poll_wakes_each_sleeper_at_its_own_time)
{
    for (char *digit = "93131"; *digit; digit++)
        weft_detach(spawn(sleep_and_mark, digit));
    weft_sleep(10 * WEFT_SECOND);
    ck_assert_str_eq(marked_steps(), "11339");
}

static atomic_bool stop;

static void always_ready(void *arg)
{
    (void)arg;
    while (!stop)
        weft_yield();
}

static void never_waits(void *arg)
{
    (void)arg;
    while (!stop)
        weft_check();
}

static void write_later(void *arg)
{
    weft_sleep(WEFT_MS);
    send_text(((struct wire *)arg)->peer, "x");
}

FIBER_TEST(busy_fibers_starve_neither_timers_nor_sockets, 1)
{
    struct wire wire = unix_wire();
    weft_detach(spawn(always_ready, NULL));
    weft_detach(spawn(never_waits, NULL));
    weft_fiber *writer = spawn(write_later, &wire);
    expect_text(wire.io, "x");
    stop = true;
    join(writer);
}

static void mark(void *arg)
{
    mark_step(*(char *)arg);
}

FIBER_TEST(the_shortest_sleeps_yield, 1)
{
    weft_time durations[] = {-1, 0, 1, 50 * WEFT_US};
    for (int i = 0; i < COUNT(durations); i++) {
        weft_detach(spawn(mark, "o"));
        ck_assert_int_eq(weft_sleep(durations[i]), 0);
        mark_step('s');
    }
    ck_assert_str_eq(marked_steps(), "osososos");
}

FIBER_TEST(a_moment_long_past_is_due_at_once, 1)
{
    ck_assert_int_eq(weft_sleep_until(INT64_MIN), 0);
    ck_assert_int_eq(weft_sleep_until(0), 0);
}

static void ignore(int number)
{
    (void)number;
}

FIBER_TEST(signals_do_not_end_a_sleep_early, 1)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, NULL);
    weft_time end = weft_after(20 * WEFT_MS);
    ck_assert_int_eq(weft_sleep_until(end), 0);
    ck_assert_int_ge(weft_now(), end);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void sleep_until_cancelled(void *arg)
{
    assert_fails(weft_sleep(*(weft_time *)arg), ECANCELED);
}

FIBER_TEST(very_long_sleeps_do_not_wrap_around, 2)
{
    weft_time durations[] = {(INT64_C(1) << 31) * WEFT_MS, ((INT64_C(1) << 32) + 1) * WEFT_MS,
                             WEFT_FOREVER / 2, WEFT_FOREVER - 1, WEFT_FOREVER};
    for (int i = 0; i < COUNT(durations); i++) {
        weft_fiber *sleeper = spawn_on(1, sleep_until_cancelled, &durations[i]);
        until_parked(sleeper);
        weft_sleep(3 * WEFT_MS);
        weft_cancel(sleeper);
        join(sleeper);
    }
}

/* Setting the wall clock does not move CLOCK_MONOTONIC, and epoll's timeouts are relative. */
TEST(time_is_the_monotonic_clock_and_not_the_wall_clock)
{
    struct timespec kernel;
    weft_time before = weft_now();
    clock_gettime(CLOCK_MONOTONIC, &kernel);
    weft_time between = kernel.tv_sec * WEFT_SECOND + kernel.tv_nsec;
    ck_assert(before <= between && between <= weft_now());
}

static void sleep_briefly(void *arg)
{
    (void)arg;
    ck_assert_int_eq(weft_sleep(WEFT_MS), 0);
}

TEST(a_run_without_descriptors_fails_and_recovers)
{
    int last = -1, spare[6];
    for (int i = 0; i < COUNT(spare); i++)
        last = spare[i] = dup(2);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){last + 1, before.rlim_max});
    /* Two workers need four. A failed start must give back those that it got. */
    for (int i = 0; i < 4; i++) {
        assert_fails(weft_run(2, sleep_briefly, NULL), EMFILE);
        close(spare[i]);
    }
    ck_assert_int_eq(weft_run(2, sleep_briefly, NULL), 0);
    setrlimit(RLIMIT_NOFILE, &before);
}
