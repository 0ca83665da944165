#include "twin.h"

#include <pthread.h>
#include <setjmp.h>
#include <weft/signals.h>

TWIN_TEST(signal_ends_a_sleep_even_with_restart)
{
    if (under_tsan())
        skip_test("under ThreadSanitizer the hooks do not see signal handlers");
    signal_often(SA_RESTART, NULL);
    struct timespec left = {3600, 0};
    assert_fails(nanosleep(&left, &left), EINTR);
    ck_assert(left.tv_sec > 3500 && left.tv_sec < 3600);
    ck_assert_int_gt(sleep(3600), 3500);
    assert_fails(pause(), EINTR);
    assert_fails(poll(NULL, 0, -1), EINTR);

    weft_time began = weft_now();
    left = (struct timespec){0, 4 * PAUSE_MS * WEFT_MS};
    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
    assert_took(began, 4 * PAUSE_MS);
}

TWIN_TEST(signal_ends_a_read_without_restart)
{
    if (under_tsan())
        skip_test("under ThreadSanitizer the hooks do not see signal handlers");
    int ends[2];
    socket_pair(ends);
    signal_often(0, NULL);
    assert_fails(read(ends[0], &(char){0}, 1), EINTR);
}

static void write_after_signals(int fd)
{
    usleep(3 * PAUSE_MS * 1000);
    write_x(fd);
}

TWIN_TEST(restart_applies_unless_there_is_a_timeout_or_a_part)
{
    if (under_tsan())
        skip_test("under ThreadSanitizer the hooks do not see signal handlers");
    int ends[2];
    socket_pair(ends);
    signal_often(SA_RESTART, NULL);
    struct task *writer = later(write_after_signals, ends[1]);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 1);
    finish(writer);

    ssize_t sent = write(ends[0], pattern(), BIG);
    ck_assert(sent > 0 && sent < BIG);
    set_timeout(ends[0], SO_RCVTIMEO, 60000);
    assert_fails(read(ends[0], &(char){0}, 1), EINTR);
}

static void plain_handler(int number)
{
    signals_seen = number;
}

static void info_handler(int number, siginfo_t *info, void *context)
{
    signals_seen = context && info->si_signo == number ? -number : 0;
}

TWIN_TEST(program_sees_its_own_handlers)
{
    struct sigaction action = {.sa_sigaction = info_handler, .sa_flags = SA_SIGINFO};
    ck_assert(signal(SIGUSR1, plain_handler) == SIG_DFL);
    raise(SIGUSR1);
    ck_assert_int_eq(signals_seen, SIGUSR1);
    struct sigaction old;
    assert_ok(sigaction(SIGUSR1, &action, &old));
    ck_assert(old.sa_handler == plain_handler && !(old.sa_flags & SA_SIGINFO));
    raise(SIGUSR1);
    ck_assert_int_eq(signals_seen, -SIGUSR1);
    assert_ok(sigaction(SIGUSR1, NULL, &old));
    ck_assert(old.sa_sigaction == info_handler);
    assert_fails(sigaction(SIGKILL, &action, NULL), EINVAL);
    assert_fails(sigaction(NSIG, &action, NULL), EINVAL);
}

static void sleep_whole(void *unused)
{
    (void)unused;
    weft_time began = weft_now();
    ck_assert_int_eq(usleep(4 * PAUSE_MS * 1000), 0);
    assert_took(began, 4 * PAUSE_MS);
}

FIBER_TEST(caught_signal_leaves_other_fibers_asleep, 1)
{
    weft_signals *signals = weft_signals_open((int[]){SIGHUP}, 1);
    weft_fiber *sleeper = spawn(sleep_whole, NULL);
    until_parked(sleeper);
    kill(getpid(), SIGHUP);
    ck_assert_int_eq(weft_signals_wait(signals), SIGHUP);
    join(sleeper);
    weft_signals_close(signals);
}

static void raise_own_signals(void *unused)
{
    (void)unused;
    raise(SIGPIPE);
    raise(SIGURG);
}

FIBER_TEST(another_fibers_signals_leave_the_first_asleep, 1)
{
    struct sigaction action = {.sa_sigaction = info_handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGURG, &action, NULL);
    weft_fiber *other = spawn(raise_own_signals, NULL);
    sleep_whole(NULL);
    ck_assert_int_eq(signals_seen, -SIGURG);
    join(other);
}

static void note_turn(void *unused)
{
    (void)unused;
    signals_seen = 10 * signals_seen + 2;
}

static void sleep_in_handler(int number)
{
    (void)number;
    for (int i = 0; i < 200; i++) /* more than a fiber's budget */
        poll(NULL, 0, 0);
    usleep(1000);
    signals_seen = 10 * signals_seen + 1;
}

FIBER_TEST(handler_neither_parks_nor_yields, 1)
{
    if (under_tsan())
        skip_test("under ThreadSanitizer the hooks do not see signal handlers");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sleep_in_handler}, NULL);
    weft_fiber *other = spawn(note_turn, NULL);
    raise(SIGUSR1);
    usleep(1);
    ck_assert_int_eq(signals_seen, 12); /* the handler, and then the other fiber */
    join(other);
}

static int busy_ends[2];

/* It takes the locks that the fiber it interrupts is most likely to hold. */
static void use_locks_in_handler(int number)
{
    (void)number;
    int saved = errno;
    dup2(busy_ends[1], busy_ends[0]);
    fcntl(busy_ends[0], F_SETFL, 0);
    signals_seen++;
    errno = saved;
}

FIBER_TEST(handler_takes_no_lock_of_the_runtime, 1)
{
    if (test_is_instrumented())
        skip_test("the tools deliver signals late, and could not keep up");
    busy_ends[0] = udp_socket();
    busy_ends[1] = dup(busy_ends[0]);
    poll(&(struct pollfd){busy_ends[0], POLLIN, 0}, 1, 1);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = use_locks_in_handler}, NULL);
    timer_t timer = signal_every(SIGPROF, 200 * WEFT_US);
    int wrong = 0;
    while (signals_seen < 200) {
        wrong += accept(busy_ends[0], NULL, NULL) != -1 || errno != EOPNOTSUPP;
        wrong += dup2(busy_ends[1], busy_ends[0]) != busy_ends[0];
    }
    timer_delete(timer);
    ck_assert_int_eq(wrong, 0);
}

/* Under ThreadSanitizer, many of these signals come while the tool holds a lock of its own. */
FIBER_TEST(signals_may_come_while_a_fiber_is_busy, 1)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    signal_often(0, NULL);
    timer_t timer = signal_every(SIGUSR1, 200 * WEFT_US);
    int wrong = 0;
    while (signals_seen < 500) {
        wrong += pthread_mutex_lock(&mutex) != 0;
        wrong += pthread_mutex_unlock(&mutex) != 0;
    }
    timer_delete(timer);
    ck_assert_int_eq(wrong, 0);
}

static sigjmp_buf way_out;

static void jump_out(int number)
{
    siglongjmp(way_out, number);
}

TWIN_TEST(calls_park_again_after_a_jump_out_of_a_handler)
{
    if (test_is_instrumented())
        skip_test("ThreadSanitizer loses track of a jump on a fiber");
    int ends[2];
    socket_pair(ends);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_out}, NULL);
    if (sigsetjmp(way_out, 1) == 0)
        raise(SIGUSR1);
    struct task *writer = later(write_x, ends[1]);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 1);
    finish(writer);
}
