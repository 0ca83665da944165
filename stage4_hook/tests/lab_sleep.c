/* The hooked nanosleep. */
#include <lab_checks.h>
#include <signal.h>
#include <time.h>
#include <weft/hooks.h>

static const struct timespec hour = {3600, 0}, moment = {0, 2 * WEFT_MS};

static void sleep_for_an_hour(void *arg)
{
    (void)arg;
    assert_gives(nanosleep(&hour, NULL), 0);
    assert_clock("a sleep of an hour ended", 3600000, 3600001);
}

CLOCKED_LAB_TEST(lab_sleeps_overlap)
{
    weft_fiber *other = spawn(sleep_for_an_hour, NULL);
    errno = EDOM;
    int result = nanosleep(&(struct timespec){1, 500 * WEFT_MS}, NULL), error = errno;
    assert_gives(result, 0);
    assert_clock("a sleep of 1.5 s ended", 1500, 1501);
    ck_assert_msg(error == EDOM, "a sleep that succeeded changed errno from %d to %d", EDOM, error);
    join(other);
}

static void sleep_for_a_moment(void)
{
    weft_time began = weft_now();
    assert_gives(nanosleep(&moment, NULL), 0);
    ck_assert_msg(weft_now() - began >= moment.tv_nsec, "a sleep of 2 ms returned early");
}

static void note_turn(void *ran)
{
    *(bool *)ran = true;
}

static void sleep_with_hooks_off(void)
{
    bool ran = false;
    weft_fiber *other = spawn(note_turn, &ran);
    weft_set_hooks(false);
    sleep_for_a_moment();
    ck_assert_msg(!ran, "the hooks were off, yet the sleep let another fiber run");
    join(other);
}

CLOCKED_LAB_TEST(lab_sleep_of_zero_gives_others_a_turn)
{
    bool ran = false;
    weft_fiber *other = spawn(note_turn, &ran);
    assert_gives(nanosleep(&(struct timespec){0}, NULL), 0);
    ck_assert_msg(ran, "a sleep of zero returned without letting a ready fiber run");
    join(other);
}

TEST_WITH_LIMIT(lab_sleep_is_libcs_where_it_cannot_park, 3)
{
    sleep_for_a_moment();
    run_on_fibers(1, sleep_with_hooks_off);
    sleep_for_a_moment();
}

CLOCKED_LAB_TEST(lab_sleep_refuses_bad_lengths)
{
    const struct timespec negative = {-1, 0}, too_many_nanoseconds = {0, WEFT_SECOND};
    const struct timespec *volatile missing = NULL;
    assert_gives(nanosleep(&negative, NULL), -EINVAL);
    assert_gives(nanosleep(&too_many_nanoseconds, NULL), -EINVAL);
    assert_gives(nanosleep(missing, NULL), -EFAULT);
}

CLOCKED_LAB_TEST(lab_sleep_is_cut_short_once)
{
    struct timespec left = {10, 0};
    weft_scope scope = weft_timeout(3 * WEFT_SECOND);
    assert_gives(nanosleep(&left, &left), -ETIMEDOUT);
    assert_clock("a sleep under a deadline of 3 s ended", 3000, 3001);
    ck_assert_msg(left.tv_sec == 7, "7 s of the sleep were left, but it says %ld s",
                  (long)left.tv_sec);

    assert_gives(nanosleep(&left, NULL), 0);
    assert_clock("the second sleep, for the 7 s that were left, ended", 10000, 10002);
    ck_assert_msg(weft_check() < 0, "after the second sleep the fiber has lost its deadline");
    weft_scope_end(scope);
}

CLOCKED_LAB_TEST(lab_sleep_reports_a_cancellation_once)
{
    weft_cancel(weft_self());
    assert_gives(nanosleep(&hour, NULL), -ECANCELED);
    assert_clock("the first sleep of a cancelled fiber ended", 0, 0);
    sleep_for_an_hour(NULL);
    ck_assert_msg(weft_check() < 0, "after the second sleep the fiber is no longer cancelled");
}

CLOCKED_LAB_TEST(lab_sleep_reports_a_signal)
{
    struct timespec left = {0};
    catch_signal(SIGUSR1, 0);
    act_after(4000, raise_signal, SIGUSR1);
    assert_gives(nanosleep(&(struct timespec){10, 0}, &left), -EINTR);
    ck_assert_msg(left.tv_sec == 6, "6 s of the sleep were left, but it says %ld s",
                  (long)left.tv_sec);
}

CLOCKED_LAB_TEST(lab_sleep_tells_deadlines_from_the_cancellation)
{
    weft_cancel(weft_self());
    assert_gives(nanosleep(&hour, NULL), -ECANCELED);
    weft_scope scope = weft_timeout(WEFT_SECOND);
    assert_gives(nanosleep(&hour, NULL), -ETIMEDOUT);
    assert_gives(nanosleep(&moment, NULL), 0);
    weft_scope_end(scope);
    assert_gives(nanosleep(&moment, NULL), 0);
}
