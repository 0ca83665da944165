/* Correct programs that wait for descriptors and for time. None may raise an alarm. */
#include "together.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

static int ends[2], message;

static time_t seconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec;
}

#define assert_takes(seconds, call)                                                                \
    do {                                                                                           \
        time_t start = seconds_on(CLOCK_MONOTONIC);                                                \
        call;                                                                                      \
        ck_assert_int_eq(seconds_on(CLOCK_MONOTONIC) - start, seconds);                            \
    } while (0)

TEST(time_is_virtual)
{
    struct timespec hour = {.tv_sec = 3600};
    struct epoll_event event;
    int epoll = epoll_create1(0);
    assert_takes(3600, sleep(3600));
    assert_takes(3600, nanosleep(&hour, NULL));
    assert_takes(2, usleep(2000000));
    assert_takes(2, poll(NULL, 0, 2000));
    assert_takes(3600, ppoll(NULL, 0, &hour, NULL));
    assert_takes(2, epoll_wait(epoll, &event, 1, 2000));
    assert_takes(3600, epoll_pwait2(epoll, &event, 1, &hour, NULL));
}

static void time_out(clockid_t clock)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_condattr_t attributes;
    pthread_cond_t cond;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_init(&cond, &attributes);
    struct timespec until = {.tv_sec = seconds_on(clock) + 5};
    pthread_mutex_lock(&mutex);
    while (pthread_cond_timedwait(&cond, &mutex, &until) != ETIMEDOUT)
        ;
    pthread_mutex_unlock(&mutex);
}

TEST(timed_waits_use_their_own_clock)
{
    assert_takes(5, time_out(CLOCK_REALTIME));
    assert_takes(5, time_out(CLOCK_MONOTONIC));
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    struct timespec until = {.tv_sec = time(NULL) + 5};
    assert_takes(5, assert_fails(sem_timedwait(&semaphore, &until), ETIMEDOUT));
}

TEST(timerfd_counts_its_periods)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    uint64_t count;
    timerfd_settime(timer, 0, &(struct itimerspec){{.tv_sec = 2}, {.tv_sec = 3}}, NULL);
    assert_takes(3, ck_assert_int_eq(read(timer, &count, sizeof count), sizeof count));
    sleep(5);
    ck_assert_int_eq(read(timer, &count, sizeof count), sizeof count);
    ck_assert_int_eq(count, 2);
}

static atomic_bool awake;

static void sleep_and_tell(void)
{
    sleep(3);
    awake = true;
}

static void spin_until_told(void)
{
    while (!awake)
        sched_yield();
}

TEST(time_passes_while_a_thread_spins)
{
    assert_takes(3, together(spin_until_told, sleep_and_tell));
}

static void send_message(void)
{
    message = 7;
    ck_assert_int_eq(eventfd_write(ends[1], 1), 0);
}

static void receive_message(void)
{
    uint64_t count;
    ck_assert_int_eq(read(ends[0], &count, sizeof count), sizeof count);
    ck_assert_int_eq(message, 7);
}

TEST(blocking_pipe)
{
    ck_assert_int_eq(pipe(ends), 0);
    together(receive_message, send_message);
}

TEST(blocking_tcp)
{
    tcp_pair(ends);
    together(receive_message, send_message);
}

static void receive_by_epoll(void)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    ck_assert_int_eq(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event), 0);
    ck_assert_int_eq(epoll_wait(epoll, &event, 1, 1000), 1);
    ck_assert_int_eq(message, 7);
}

TEST(eventfd_wakes_epoll_before_a_long_timeout)
{
    ends[0] = ends[1] = eventfd(0, EFD_NONBLOCK);
    together(receive_by_epoll, send_message);
}

static void close_writing_end(void)
{
    close(ends[1]);
}

static void poll_for_hang_up(void)
{
    struct pollfd entry = {ends[0], POLLIN, 0};
    ck_assert_int_eq(poll(&entry, 1, -1), 1);
    ck_assert(entry.revents & POLLHUP);
}

TEST(close_wakes_the_other_end)
{
    socket_pair(ends);
    together(poll_for_hang_up, close_writing_end);
}
