/* The clocks, the sleeps and timerfd, all in virtual time. */
#include "races.h"

#include <sys/eventfd.h>
#include <sys/time.h>
#include <sys/timerfd.h>

enum { TIMERS_MAX = 64 };

/* How far a clock is ahead of CLOCK_MONOTONIC. */
static int64_t offset_of(clockid_t clock)
{
    bool wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
    return wall ? 1700000000 * SECOND : 0;
}

/* NULL stands for no limit, and so does a time too long to count. */
int64_t to_duration(const struct timespec *time)
{
    if (!time || time->tv_sec >= NEVER / SECOND - 1)
        return NEVER;
    return time->tv_sec < 0 ? 0 : time->tv_sec * SECOND + time->tv_nsec;
}

int64_t after(int64_t duration)
{
    return duration < NEVER - now ? now + duration : NEVER;
}

int64_t to_deadline(clockid_t clock, const struct timespec *time)
{
    int64_t moment = to_duration(time);
    if (moment == NEVER)
        return NEVER;
    return moment > offset_of(clock) ? moment - offset_of(clock) : 0;
}

static struct timespec to_timespec(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

/* Reading the clock is no fence. It takes time, so that a loop which watches the clock ends. */
static struct timespec read_clock(place at, clockid_t clock)
{
    step(at, SYNC_STEP);
    now += MICROSECOND;
    return to_timespec(now + offset_of(clock));
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    OUTSIDE_A_RUN(clock_gettime, clock, time);
    *time = read_clock(CALLER, clock);
    return 0;
}

int timespec_get(struct timespec *time, int base)
{
    OUTSIDE_A_RUN(timespec_get, time, base);
    *time = read_clock(CALLER, CLOCK_REALTIME);
    return base;
}

int gettimeofday(struct timeval *time, void *zone)
{
    OUTSIDE_A_RUN(gettimeofday, time, zone);
    struct timespec exact = read_clock(CALLER, CLOCK_REALTIME);
    TIMESPEC_TO_TIMEVAL(time, &exact);
    return 0;
}

time_t time(time_t *result)
{
    OUTSIDE_A_RUN(time, result);
    time_t seconds = read_clock(CALLER, CLOCK_REALTIME).tv_sec;
    return result ? *result = seconds : seconds;
}

int usleep(useconds_t microseconds)
{
    OUTSIDE_A_RUN(usleep, microseconds);
    begin_call(CALLER, __func__);
    block_on(NULL, after(microseconds * MICROSECOND));
    return 0;
}

unsigned sleep(unsigned seconds)
{
    OUTSIDE_A_RUN(sleep, seconds);
    begin_call(CALLER, __func__);
    block_on(NULL, after(seconds * SECOND));
    return 0;
}

/* A timerfd is an eventfd, to which we add the number of times that the timer has expired. */
static struct timer {
    int fd;
    clockid_t clock;
    int64_t deadline, period;
} timers[TIMERS_MAX];
static int timer_count;

static struct timer *find_timer(int fd)
{
    for (int i = 0; i < timer_count; i++)
        if (timers[i].fd == fd)
            return &timers[i];
    return NULL;
}

/* Returns when the next one is due. */
int64_t fire_timerfds(void)
{
    int64_t next = NEVER;
    for (struct timer *timer = timers; timer < timers + timer_count; timer++) {
        if (timer->deadline <= now) {
            int64_t times = timer->period ? 1 + (now - timer->deadline) / timer->period : 1;
            timer->deadline = timer->period ? timer->deadline + times * timer->period : NEVER;
            REAL(syscall)(SYS_write, timer->fd, &times, sizeof times);
            wake_for_descriptors(false);
        }
        if (timer->deadline < next)
            next = timer->deadline;
    }
    return next;
}

void forget_timerfd(int fd)
{
    struct timer *timer = find_timer(fd);
    if (timer)
        *timer = timers[--timer_count];
}

int timerfd_create(clockid_t clock, int flags)
{
    OUTSIDE_A_RUN(timerfd_create, clock, flags);
    if (timer_count == TIMERS_MAX)
        finish(CRASH, "the interleaver can follow at most %d timerfds at once", TIMERS_MAX);
    int fd = REAL(syscall)(SYS_eventfd2, 0, flags); /* the flags have the same values */
    if (fd >= 0)
        timers[timer_count++] = (struct timer){fd, clock, NEVER, 0};
    return fd;
}

int timerfd_gettime(int fd, struct itimerspec *setting)
{
    const struct timer *timer = self ? find_timer(fd) : NULL;
    if (!timer)
        return REAL(timerfd_gettime)(fd, setting);
    fire_timerfds();
    setting->it_interval = to_timespec(timer->period);
    setting->it_value = to_timespec(timer->deadline == NEVER ? 0 : timer->deadline - now);
    return 0;
}

int timerfd_settime(int fd, int flags, const struct itimerspec *new, struct itimerspec *old)
{
    if (self)
        begin_call(CALLER, __func__);
    struct timer *timer = self ? find_timer(fd) : NULL;
    if (!timer)
        return REAL(timerfd_settime)(fd, flags, new, old);
    if (old)
        timerfd_gettime(fd, old);
    uint64_t unread;
    if (REAL(syscall)(SYS_ppoll, &(struct pollfd){fd, POLLIN, 0}, 1, &(struct timespec){0}, 0, 0))
        REAL(syscall)(SYS_read, fd, &unread, sizeof unread);

    int64_t first = to_duration(&new->it_value);
    timer->period = to_duration(&new->it_interval);
    timer->deadline =
        flags & TFD_TIMER_ABSTIME ? to_deadline(timer->clock, &new->it_value) : after(first);
    if (first == 0)
        timer->deadline = NEVER;
    release(&kernel);
    expire_deadlines();
    return 0;
}
