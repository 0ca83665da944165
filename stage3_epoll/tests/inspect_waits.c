/* The diagnostics of stage 2, against the waits of stage 3. A false alarm would end the test. */
#include <fibers.h>
#include <poll.h>
#include <sys/timerfd.h>
#include <weft/deadline.h>
#include <weft/io.h>
#include <weft/offload.h>

static void nap(void *arg)
{
    (void)arg;
    usleep(20000);
}

static void wait_in_every_way(void *arg)
{
    weft_sleep(20 * WEFT_MS);
    weft_offload(nap, arg);

    int fd = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(fd, 0, &(struct itimerspec){.it_value.tv_nsec = 20 * WEFT_MS}, NULL);
    weft_wait_fd(fd, POLLIN);

    weft_scope scope = weft_timeout(20 * WEFT_MS);
    weft_park();
    weft_scope_end(scope);
    fputs("no alarm so far\n", stderr);
    if (test_is_instrumented())
        _exit(1); /* a thread of the tool would hide the deadlock */
    weft_park();
}

static void run_waits(void)
{
    weft_run(2, wait_in_every_way, NULL);
}

TEST(only_the_hopeless_wait_is_a_deadlock)
{
    struct outcome run = run_function(run_waits);
    ck_assert_int_eq(run.status, 1);
    ck_assert_msg(strstr(run.output, "no alarm so far\n") == run.output, "%s", run.output);
}

static void sleep_an_hour(void)
{
    weft_time start = weft_now();
    for (int minute = 0; minute < 60; minute++)
        ck_assert_int_eq(weft_sleep(60 * WEFT_SECOND), 0);
    ck_assert_int_eq((weft_now() - start) / WEFT_SECOND, 3600);
}

TEST(replay_skips_an_hour_of_sleep)
{
    setenv("WEFT_SEED", "1", true);
    run_on_fibers(2, sleep_an_hour);
}
