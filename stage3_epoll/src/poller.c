/* The back end that takes the place of the scheduler's futex. Each worker has a poller: an epoll
 * and a heap of timers. An idle worker sleeps in its epoll, so it wakes for whichever comes first:
 * a descriptor, its earliest timer, or another thread's write to its wake-up descriptor. */
#include "heap.h"
#include "slot.h"

#include <limits.h>
#include <string.h>
#include <sys/eventfd.h>
#include <weft/internal/clock.h>

enum { EVENTS_PER_POLL = 256, POLLS_BEFORE_TIMERS = 256 };
enum { WAKE_UP_TAG = 0 }; /* no descriptor's tag is 0 */

static struct poller {
    _Alignas(64) int epoll;
    int wake_up; /* an eventfd in the epoll */
    struct heap timers;
    weft_time last_poll;
    int interval; /* switches between polls while the worker is busy */
} pollers[WEFT_WORKERS_MAX];

static int poller_count;
unsigned first_epoll_number = 1;

int epoll_of(const struct worker *worker)
{
    return pollers[worker->index].epoll;
}

static long wait_in_epoll(int epoll, struct epoll_event *events, weft_time timeout)
{
    /* epoll_pwait2 came with Linux 5.11. Emulators lack it too, and some sandboxes forbid it. */
    static atomic_bool milliseconds_only;
    if (timeout > 0 && timeout != WEFT_FOREVER && !milliseconds_only) {
        struct timespec span = to_timespec(timeout);
        long count = SYSCALL(SYS_epoll_pwait2, epoll, events, EVENTS_PER_POLL, &span, NULL, 0L);
        if (count != -ENOSYS && count != -EPERM)
            return count;
        milliseconds_only = true;
    }
    /* Round up: waking early would only spin until the timer is due. */
    weft_time ms = timeout / WEFT_MS + (timeout % WEFT_MS != 0);
    if (ms > INT_MAX)
        ms = timeout == WEFT_FOREVER ? -1 : INT_MAX;
    return SYSCALL(SYS_epoll_pwait, epoll, events, EVENTS_PER_POLL, (int)ms, NULL, 0L);
}

/* Waits up to `timeout` for events, and passes them on. Returns how many there were. */
static long deliver_events(struct worker *self, weft_time timeout)
{
    struct epoll_event events[EVENTS_PER_POLL];
    long count = wait_in_epoll(epoll_of(self), events, timeout);
    if (count < 0 && count != -EINTR)
        panic("a worker's epoll failed (%s); did the program close a descriptor of Weft's?",
              strerror((int)-count));
    for (int i = 0; i < count; i++)
        if (events[i].data.u64 != WAKE_UP_TAG)
            slot_deliver(self, (weft_io)events[i].data.u64, events[i].events);
    return count;
}

static void sleep_until(struct worker *self, const struct timer *timer)
{
    if (!timer || timer->when == WEFT_FOREVER) {
        deliver_events(self, WEFT_FOREVER);
        return;
    }
    weft_time when = timer->when, left = when - weft_now();
    /* Virtual time passes only when there is nothing else to do, and then all at once. */
    if (left > 0 && deliver_events(self, clock_is_virtual() ? 0 : left) == 0 && clock_is_virtual())
        clock_set_virtual(when);
}

static struct timer *due_timer(struct poller *poller, weft_time now)
{
    struct timer *first = heap_first(&poller->timers);
    return first && first->when <= now ? first : NULL;
}

/* Chooses the number of switches until the next poll. If 64 fibers each computed for 10 ms, timers
 * and sockets would wait most of a second. So when polls are far apart, we poll after every switch,
 * and then let the number grow again. */
static void pace(struct worker *self, struct poller *poller, weft_time busy)
{
    if (busy > 2 * WEFT_MS)
        poller->interval = 0;
    else if (poller->interval < POLL_INTERVAL)
        poller->interval = 2 * poller->interval + 1;
    self->until_poll = poller->interval;
}

static void poller_poll(struct worker *self, bool wait)
{
    struct poller *poller = &pollers[self->index];
    if (wait)
        sleep_until(self, heap_first(&poller->timers));

    /* Input that came in time must win over its deadline, even if the process was stopped just
     * now. So read the clock first, then collect all events, and only then expire timers. */
    weft_time now = weft_now();
    int polls = due_timer(poller, now) ? POLLS_BEFORE_TIMERS : !wait;
    while (polls-- > 0 && deliver_events(self, 0) == EVENTS_PER_POLL)
        continue;
    for (struct timer *timer; (timer = due_timer(poller, now));) {
        heap_remove(&poller->timers, timer);
        timer->expire(timer);
    }

    pace(self, poller, wait ? 0 : now - poller->last_poll);
    poller->last_poll = now;
}

/* The descriptor is edge-triggered: each write is an event, and nobody needs to read it. */
static void poller_wake(struct worker *worker)
{
    SYSCALL(SYS_write, pollers[worker->index].wake_up, &(uint64_t){1}, sizeof(uint64_t));
}

static void poller_add_timer(struct worker *self, struct timer *timer)
{
    heap_add(&pollers[self->index].timers, timer);
}

static void poller_remove_timer(struct worker *self, struct timer *timer)
{
    heap_remove(&pollers[self->index].timers, timer);
}

bool spawn_or_retry(const char *name, size_t stack_size, void (*fn)(void *), void *arg,
                    struct timer *retry)
{
    struct weft_fiber_options options = {name, stack_size, .detached = true, .pinned = true,
                                         .worker = weft_worker_index()};
    if (weft_spawn_with(fn, arg, &options))
        return true;
    retry->when = weft_after(10 * WEFT_MS);
    poller_add_timer(this_worker(), retry);
    return false;
}

/* Opens every poller as the run begins. Later, the program may have used up all descriptors. */
static int pollers_open(void)
{
    while (poller_count < runtime.worker_count) {
        struct poller *poller = &pollers[poller_count++];
        *poller = (struct poller){.wake_up = -1};
        struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = WAKE_UP_TAG}};
        if ((poller->epoll = fd_above_standard(epoll_create1(EPOLL_CLOEXEC))) < 0 ||
            (poller->wake_up = fd_above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) < 0 ||
            epoll_ctl(poller->epoll, EPOLL_CTL_ADD, poller->wake_up, &event) < 0)
            return errno;
    }
    return 0;
}

static void pollers_close(void)
{
    first_epoll_number += poller_count;
    while (poller_count > 0) {
        struct poller *poller = &pollers[--poller_count];
        SYSCALL(SYS_close, poller->wake_up);
        SYSCALL(SYS_close, poller->epoll);
    }
}

const struct backend run_backend = {
    .open = pollers_open,
    .close = pollers_close,
    .poll = poller_poll,
    .wake = poller_wake,
    .add_timer = poller_add_timer,
    .remove_timer = poller_remove_timer,
};
