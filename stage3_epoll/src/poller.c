/* The backend that replaces the scheduler's futex. An idle worker sleeps in epoll, so it wakes for
 * whichever comes first: a descriptor, its earliest alarm, or its bell. */
#include "poller.h"

#include "slot.h"

#include <sys/eventfd.h>

enum { EVENTS_PER_POLL = 256 };

/* The tag of the bell's events. No descriptor's tag is 0. */
#define BELL 0

static struct poller pollers[WEFT_WORKERS_MAX];

struct poller *poller_of(const struct worker *worker)
{
    return &pollers[worker->index];
}

struct poller *this_poller(void)
{
    struct worker *worker = this_worker();
    return worker ? poller_of(worker) : NULL;
}

/* The bell is edge-triggered: each write is an event, and nobody needs to read it. */
static void ring_bell(const struct poller *poller)
{
    SYSCALL(SYS_write, poller->bell, &(uint64_t){1}, sizeof(uint64_t));
}

void poller_send(struct poller *poller, struct errand *errand)
{
    spin_lock(&poller->lock);
    bool first = list_is_empty(&poller->errands);
    list_append(&poller->errands, &errand->link);
    /* Under the lock, because the run may end as soon as the errand is done. */
    if (first && poller != this_poller())
        ring_bell(poller);
    spin_unlock(&poller->lock);
}

static bool has_errands(struct poller *poller)
{
    spin_lock(&poller->lock);
    bool any = !list_is_empty(&poller->errands);
    spin_unlock(&poller->lock);
    return any;
}

static void run_errands(struct poller *poller)
{
    struct list errands;
    spin_lock(&poller->lock);
    list_move_all(&poller->errands, &errands);
    spin_unlock(&poller->lock);
    for (struct list *link; (link = list_pop(&errands));) {
        struct errand *errand = container_of(link, struct errand, link);
        errand->run(errand);
    }
}

bool poller_spawn(const struct poller *poller, void (*fn)(void *), void *arg, const char *name)
{
    struct weft_fiber_options options = {
        .name = name, .detached = true, .pinned = true, .worker = poller->index};
    return weft_spawn_with(fn, arg, &options) != NULL;
}

/* Waits for events if it may, but no longer than to the earliest alarm, and passes them on. Then
 * rings the alarms that are due. Returns the time. */
static weft_time poll_step(struct poller *poller, bool wait)
{
    struct epoll_event events[EVENTS_PER_POLL];
    weft_time until = wait ? heap_next(&poller->alarms) : 0;
    int count = wait_for_events(poller->epoll, events, EVENTS_PER_POLL, until);
    for (int i = 0; i < count; i++)
        if (events[i].data.u64 != BELL)
            slot_deliver(poller, events[i].data.u64, events[i].events);

    /* The clock decides what is due: a signal or the bell may have cut the timeout short. */
    weft_time now = weft_now();
    for (struct alarm *alarm; (alarm = heap_pop_due(&poller->alarms, now));)
        alarm->ring(alarm);
    return now;
}

/* Sixty-four fibers that each compute for 10 ms would leave timers and sockets unseen for most of
 * a second. So a worker whose polls are far apart polls after every switch until they are not. */
static void pace(struct worker *worker, struct poller *poller, weft_time busy)
{
    if (busy > 2 * WEFT_MS)
        poller->interval = 0;
    else if (poller->interval < POLL_INTERVAL)
        poller->interval = 2 * poller->interval + 1;
    worker->until_poll = poller->interval;
}

static void backend_poll(struct worker *worker, bool wait)
{
    struct poller *poller = poller_of(worker);
    weft_time now = poll_step(poller, wait && !has_errands(poller));
    run_errands(poller);
    pace(worker, poller, wait ? 0 : now - poller->last_poll);
    poller->last_poll = now;
}

static void backend_interrupt(struct worker *worker)
{
    ring_bell(poller_of(worker));
}

static void deadline_passed(struct alarm *alarm)
{
    fiber_wake(container_of(alarm, weft_fiber, alarm), ETIMEDOUT);
}

static int backend_arm(struct worker *worker, weft_fiber *fiber)
{
    fiber->alarm.ring = deadline_passed;
    return heap_add(&poller_of(worker)->alarms, &fiber->alarm, fiber->deadline);
}

static void backend_disarm(struct worker *worker, weft_fiber *fiber)
{
    heap_remove(&poller_of(worker)->alarms, &fiber->alarm);
}

static const struct backend epoll_backend = {
    .poll = backend_poll,
    .interrupt = backend_interrupt,
    .arm = backend_arm,
    .disarm = backend_disarm,
};

static void poller_close(struct poller *poller)
{
    spin_lock(&poller->lock); /* lets a poller_send finish */
    SYSCALL(SYS_close, poller->bell);
    SYSCALL(SYS_close, poller->epoll);
    spin_unlock(&poller->lock);
    heap_free(&poller->alarms);
}

/* Returns 0 or an errno value. Either way the poller must be closed. */
static int poller_open(struct poller *poller, int index)
{
    *poller = (struct poller){.index = index, .bell = -1};
    list_init(&poller->errands);
    struct epoll_event bell = {EPOLLIN | EPOLLET, {.u64 = BELL}};
    if ((poller->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (poller->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        epoll_ctl(poller->epoll, EPOLL_CTL_ADD, poller->bell, &bell) < 0)
        return errno;
    return 0;
}

static void close_pollers(struct cleanup *cleanup)
{
    (void)cleanup;
    for (int i = 0; i < runtime.worker_count; i++)
        poller_close(&pollers[i]);
}

/* All at once, so that running out of descriptors later cannot cost a worker its clock. */
static int open_pollers(void)
{
    static struct cleanup cleanup = {.run = close_pollers};
    for (int i = 0; i < runtime.worker_count; i++) {
        int error = poller_open(&pollers[i], i);
        if (error) {
            for (; i >= 0; i--)
                poller_close(&pollers[i]);
            return error;
        }
    }
    runtime_add_cleanup(&cleanup);
    runtime_set_backend(&epoll_backend);
    return 0;
}

int pollers_start(void)
{
    static struct spinlock lock;
    if (runtime.backend == &epoll_backend)
        return 0;
    spin_lock(&lock);
    int error = runtime.backend == &epoll_backend ? 0 : open_pollers();
    spin_unlock(&lock);
    return error;
}
