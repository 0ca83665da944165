#include <handles.h>
#include <signal.h>
#include <weft/signals.h>

static void expect_usr2(void *signals)
{
    ck_assert_int_eq(weft_signals_wait(signals), SIGUSR2);
}

FIBER_TEST(a_signal_is_kept_or_wakes_its_waiter, 2)
{
    signal(SIGUSR1, SIG_IGN);
    weft_signals *signals = weft_signals_open((int[]){SIGUSR1, SIGUSR2}, 2);
    raise(SIGUSR1);
    raise(SIGUSR1);
    ck_assert_int_eq(weft_signals_wait(signals), SIGUSR1);
    weft_fiber *waiter = spawn_on(1, expect_usr2, signals);
    until_parked(waiter);
    raise(SIGUSR2);
    join(waiter);

    weft_scope scope = weft_timeout(WEFT_MS);
    assert_fails(weft_signals_wait(signals), ETIMEDOUT);
    weft_scope_end(scope);
    weft_signals_close(signals);
    ck_assert(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
}

TEST(a_signal_must_be_catchable_and_free)
{
    ck_assert_ptr_null(weft_signals_open((int[]){SIGUSR1, SIGKILL}, 2));
    ck_assert_int_eq(errno, EINVAL);
    weft_signals *first = weft_signals_open((int[]){SIGUSR1}, 1);
    ck_assert_ptr_nonnull(first);
    ck_assert_ptr_null(weft_signals_open((int[]){SIGUSR1}, 1));
    ck_assert_int_eq(errno, EBUSY);
    weft_signals_close(first);
}
