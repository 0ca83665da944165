/* Step 4.1: sleep, usleep and nanosleep. */
#include <before_main.h>
#include <connections.h>
#include <limits.h>
#include <weft/coro.h>

enum call { USLEEP, NANOSLEEP, SLEEP };
static const char *const names[] = {"usleep", "nanosleep", "sleep"};

static void sleep_with(enum call call, weft_time duration)
{
    struct timespec time = {duration / WEFT_SECOND, duration % WEFT_SECOND};
    double start = clock_ms();
    long result = call == USLEEP      ? usleep(duration / WEFT_US)
                  : call == NANOSLEEP ? nanosleep(&time, NULL)
                                      : (long)sleep(time.tv_sec);
    expect_result_at(HERE, names[call], result, 0);
    expect_not_early(names[call], start, duration);
}

static atomic_int started, ended;
static int sleepers;

static void sleep_in_a_crowd(void *call)
{
    started++;
    sleep_with(AS_NUMBER(call), AS_NUMBER(call) == SLEEP ? WEFT_SECOND : 10 * WEFT_MS);
    expect(started == sleepers,
           "%s returned before the other fibers had started: it blocked the "
           "worker",
           names[AS_NUMBER(call)]);
}

static void sleep_past_a_second(void *call)
{
    sleep_with(AS_NUMBER(call), WEFT_SECOND + 20 * WEFT_MS);
}

/* Ten fibers on one worker call usleep. Then ten call nanosleep.
 * Expected: The sleeps overlap. Each returns 0, and not early. */
FIBER_TEST(short_sleeps_overlap, 1)
{
    weft_fiber *fibers[10];
    sleepers = COUNT(fibers);
    for (enum call call = USLEEP; call <= NANOSLEEP; call++) {
        started = 0;
        for (int i = 0; i < COUNT(fibers); i++)
            fibers[i] = spawn(sleep_in_a_crowd, AS_ARG(call));
        join_all(fibers, COUNT(fibers));
    }
}

/* Fibers on one worker call sleep(1), and usleep and nanosleep for a little over a second.
 * Expected: The sleeps overlap, and none ends early. */
FIBER_TEST(sleeps_of_a_second_overlap, 1)
{
    sleepers = 2;
    weft_fiber *fibers[] = {
        spawn(sleep_in_a_crowd, AS_ARG(SLEEP)), spawn(sleep_in_a_crowd, AS_ARG(SLEEP)),
        spawn(sleep_past_a_second, AS_ARG(USLEEP)), spawn(sleep_past_a_second, AS_ARG(NANOSLEEP))};
    join_all(fibers, COUNT(fibers));
}

/* A fiber sleeps for 0, and for times that are no whole number of milliseconds.
 * Expected: Each call returns 0, and not early. */
FIBER_TEST(tiny_sleeps_are_not_rounded_down, 1)
{
    static const int microseconds[] = {0, 1, 600, 999, 1900};
    sleep_with(SLEEP, 0);
    for (int i = 0; i < COUNT(microseconds); i++) {
        sleep_with(USLEEP, microseconds[i] * WEFT_US);
        sleep_with(NANOSLEEP, microseconds[i] * WEFT_US);
    }
    struct timespec time = {0, 2 * WEFT_MS};
    double start = clock_ms();
    expect_result(nanosleep(&time, &time), 0);
    expect_not_early("nanosleep(&time, &time)", start, 2 * WEFT_MS);
}

/* nanosleep is given a negative time, and nanoseconds outside 0 to 999,999,999.
 * Expected: It fails with EINVAL. */
FIBER_TEST(nanosleep_refuses_a_wrong_time, 1)
{
    assert_fails(nanosleep(&(struct timespec){-1, 0}, NULL), EINVAL);
    assert_fails(nanosleep(&(struct timespec){0, -1}, NULL), EINVAL);
    assert_fails(nanosleep(&(struct timespec){1, -1}, NULL), EINVAL);
    assert_fails(nanosleep(&(struct timespec){0, 1000000000}, NULL), EINVAL);
}

/* A deadline comes during each kind of sleep.
 * Expected: usleep and nanosleep fail with ETIMEDOUT, and sleep returns a number above 0. */
FIBER_TEST(deadline_ends_a_hooked_sleep, 1)
{
    for (enum call call = USLEEP; call <= SLEEP; call++) {
        weft_scope scope = weft_timeout(3 * WEFT_MS);
        if (call == USLEEP)
            assert_fails(usleep(999999), ETIMEDOUT);
        else if (call == NANOSLEEP)
            assert_fails(nanosleep(&(struct timespec){0, 999999999}, NULL), ETIMEDOUT);
        else
            expect(sleep(5) > 0, "sleep(5) returned 0, although a deadline ended it");
        weft_scope_end(scope);
    }
}

static void sleep_very_long(void *number)
{
    /* In nanoseconds, each of these times wraps around to almost nothing, or below 0. */
    switch (AS_NUMBER(number)) {
    case 0:
        usleep(4294968);
        break;
    case 1:
        usleep(UINT_MAX);
        break;
    case 2:
        sleep(1 << 23);
        break;
    case 3:
        sleep(UINT_MAX);
        break;
    case 4:
        nanosleep(&(struct timespec){LONG_MAX, 999999999}, NULL);
        break;
    case 5:
        nanosleep(&(struct timespec){9223372036, 999999999}, NULL);
        break;
    default:
        nanosleep(&(struct timespec){1L << 55, 0}, NULL);
    }
    ended = AS_NUMBER(number) + 1;
}

/* Fibers ask for sleeps so long that their nanoseconds do not fit 32 or 64 bits.
 * Expected: None of them ends at once. */
ENDLESS_TEST(very_long_hooked_sleeps_do_not_overflow, 1)
{
    double start = clock_ms();
    for (int i = 0; i < 7; i++)
        weft_detach(spawn(sleep_very_long, AS_ARG(i)));
    weft_sleep(20 * WEFT_MS);
    expect(!ended || clock_ms() - start > 4000, "case %d of sleep_very_long ended at once",
           ended - 1);
}

static void *sleep_outside(void *arg)
{
    sleep_with(SLEEP, 0);
    sleep_with(USLEEP, 2 * WEFT_MS);
    sleep_with(NANOSLEEP, 2 * WEFT_MS);
    assert_fails(nanosleep(&(struct timespec){0, -1}, NULL), EINVAL);
    return arg;
}

static void sleep_in_a_coroutine(void *arg)
{
    sleep_outside(arg);
}

static void have_a_thread_sleep(void)
{
    pthread_join(start_thread(sleep_outside, NULL), NULL);
}

/* The sleeps are called before a run, on another thread during it, after it, and in a coroutine
 * that is no fiber.
 * Expected: They work as libc's own do. */
TEST(sleeps_work_outside_fibers)
{
    sleep_outside(NULL);
    run_on_fibers(1, have_a_thread_sleep);
    sleep_outside(NULL);
    weft_coro *coro = weft_coro_create(sleep_in_a_coroutine, NULL, 0);
    weft_coro_resume(coro);
    expect(weft_coro_state(coro) == WEFT_CORO_DONE, "a sleep suspended a coroutine");
    weft_coro_destroy(coro);
}

BEFORE_MAIN(sleep_before_main)
{
    return usleep(1) == 0 && nanosleep(&(struct timespec){0, 1}, NULL) == 0 && sleep(0) == 0;
}

/* The sleeps are called by a constructor that runs before all others.
 * Expected: They work. */
TEST(sleeps_work_before_main)
{
    expect_before_main("sleep_before_main");
}

/* examples/naps.c is run.
 * Expected: Many of its fibers sleep at once. */
TEST(example_naps_works)
{
    const char *output = run_example("stage4/naps");
    expect(strtol(output, NULL, 10) > 1, "expected that the sleeps overlap, but it printed: %s",
           output);
}
