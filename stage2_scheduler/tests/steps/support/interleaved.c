#include "interleaved.h"

#include <semaphore.h>
#include <time.h>

static sem_t events, starts;

__attribute__((constructor)) static void make_semaphores(void)
{
    sem_init(&events, 0, 0);
    sem_init(&starts, 0, 0);
}

static void block_on(const char *file, int line, sem_t *semaphore, const char *event)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 2;
    while (sem_timedwait(semaphore, &limit) < 0)
        if (errno != EINTR)
            fail_at(file, line, "expected that %s, but this never happened", event);
}

void block_for_event_at(const char *file, int line, const char *event)
{
    block_on(file, line, &events, event);
}

void report_event(void)
{
    sem_post(&events);
}

void reporting_fiber(void *arg)
{
    (void)arg;
    report_event();
}

struct start {
    void (*fn)(void *);
    void *arg;
};

static void report_start(void *arg)
{
    struct start start = *(struct start *)arg;
    sem_post(&starts);
    start.fn(start.arg);
}

weft_fiber *start_elsewhere(void (*fn)(void *), void *arg)
{
    struct start start = {fn, arg};
    weft_fiber *fiber = spawn(report_start, &start);
    block_on(HERE, &starts, "an idle worker starts a new fiber whose parent is busy");
    return fiber;
}

void pass_seconds(long seconds)
{
    clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_sec = seconds}, NULL);
}
