#include "twin.h"

#include <sys/resource.h>

TWIN_TEST(sleeps_last_long_enough)
{
    struct timespec span = {0, 5 * WEFT_MS};
    weft_time began = weft_now();
    errno = EDOM;
    int results = usleep(5000) | nanosleep(&span, NULL) | (int)sleep(0);
    int error = errno;
    assert_took(began, 10);
    ck_assert_int_eq(results, 0);
    ck_assert_int_eq(error, EDOM);
}

TWIN_TEST(sleep_on_each_clock)
{
    clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME};
    for (int i = 0; i < COUNT(clocks); i++) {
        struct timespec target, now;
        weft_time began = weft_now();
        ck_assert_int_eq(clock_nanosleep(clocks[i], 0, &(struct timespec){0, WEFT_MS}, NULL), 0);
        assert_took(began, 1);

        clock_gettime(clocks[i], &target);
        weft_time end = target.tv_sec * WEFT_SECOND + target.tv_nsec + 2 * WEFT_MS;
        target = (struct timespec){end / WEFT_SECOND, end % WEFT_SECOND};
        ck_assert_int_eq(clock_nanosleep(clocks[i], TIMER_ABSTIME, &target, NULL), 0);
        clock_gettime(clocks[i], &now);
        ck_assert_int_ge(now.tv_sec * WEFT_SECOND + now.tv_nsec, end);
    }
}

TWIN_TEST(sleep_refuses_bad_arguments)
{
    struct timespec span = {0, 1}, too_fine = {0, WEFT_SECOND}, negative = {-1, 0};
    assert_fails(nanosleep(&too_fine, NULL), EINVAL);
    assert_fails(nanosleep(&negative, NULL), EINVAL);
    ck_assert_int_eq(clock_nanosleep(CLOCK_MONOTONIC, 0, &negative, NULL), EINVAL);
    ck_assert_int_eq(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &span, NULL), EINVAL);
    ck_assert_int_eq(clock_nanosleep(999, 0, &span, NULL), EINVAL);
}

static void sleep_once(void *asleep)
{
    ++*(int *)asleep;
    ck_assert_int_eq(usleep(1000), 0);
    ck_assert_int_eq(*(int *)asleep, 20);
}

FIBER_TEST(sleeps_overlap, 1)
{
    weft_fiber *fibers[20];
    int asleep = 0;
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(sleep_once, &asleep);
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
}

static void sleep_briefly(void)
{
    weft_time began = weft_now();
    ck_assert_int_eq(usleep(2000), 0);
    assert_took(began, 2);
}

FIBER_TEST(a_deadline_of_zero_cuts_one_sleep_short, 1)
{
    weft_scope scope = weft_deadline(0);
    assert_fails(usleep(500000), ETIMEDOUT);
    sleep_briefly();
    weft_scope_end(scope);
}

TEST(sleep_works_before_and_after_a_run)
{
    sleep_briefly();
    run_on_fibers(1, sleep_briefly);
    sleep_briefly();
}

FIBER_TEST(sleep_works_with_no_descriptor_to_spare, 1)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    weft_time began = weft_now();
    int result = usleep(2000);
    setrlimit(RLIMIT_NOFILE, &limit);
    ck_assert_int_eq(result, 0);
    assert_took(began, 2);
}
