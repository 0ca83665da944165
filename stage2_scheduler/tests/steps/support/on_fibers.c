#include "on_fibers.h"

#include "os_threads.h"

#include <semaphore.h>

static void (*first_fiber)(void);
static atomic_int first_fiber_ended;

static void run_first_fiber(void *arg)
{
    (void)arg;
    first_fiber();
    first_fiber_ended = true;
}

void run_on_fibers(int workers, void (*body)(void))
{
    first_fiber = body;
    first_fiber_ended = false;
    expect_result(weft_run(workers, run_first_fiber, NULL), 0);
    expect(first_fiber_ended, "weft_run returned before the first fiber had ended");
}

static atomic_bool in_background;

/* LeakSanitizer asks this at exit. What unfinished fibers hold is no leak. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return in_background;
}

static void (*background_body)(void);
static sem_t body_returned;

static void run_body_and_report(void)
{
    background_body();
    sem_post(&body_returned);
}

static void *run_for_ever(void *workers)
{
    run_on_fibers(AS_NUMBER(workers), run_body_and_report);
    return NULL;
}

void run_in_background(int workers, void (*body)(void))
{
    background_body = body;
    in_background = true;
    sem_init(&body_returned, 0, 0);
    pthread_detach(start_thread(run_for_ever, AS_ARG(workers)));
    while (sem_wait(&body_returned) < 0)
        continue;
}

weft_fiber *spawn(void (*fn)(void *), void *arg)
{
    weft_fiber *fiber = weft_spawn(fn, arg);
    expect(fiber, "weft_spawn failed with %s", error_name(errno));
    return fiber;
}

void join(weft_fiber *fiber)
{
    expect_result(weft_join(fiber), 0);
}

void join_all(weft_fiber **fibers, int count)
{
    for (int i = 0; i < count; i++)
        join(fibers[i]);
}

weft_mutex *new_mutex(void)
{
    weft_mutex *mutex = weft_mutex_create();
    expect(mutex, "weft_mutex_create failed with %s", error_name(errno));
    return mutex;
}

weft_channel *new_channel(size_t capacity)
{
    weft_channel *channel = weft_channel_create(sizeof(int), capacity);
    expect(channel, "weft_channel_create failed with %s", error_name(errno));
    return channel;
}

void send_number(weft_channel *channel, int number)
{
    expect_result(weft_channel_send(channel, &number), 0);
}

int receive_number(weft_channel *channel)
{
    int number = -1;
    expect_result(weft_channel_receive(channel, &number), 0);
    return number;
}

void let_others_run(void)
{
    for (int i = 0; i < 10; i++)
        weft_yield();
}

void note_word(void *word)
{
    note(word);
}

void park_once(void *arg)
{
    (void)arg;
    expect_result(weft_park(), 0);
}

void park_then_note(void *word)
{
    park_once(NULL);
    note(word);
}

void set_flag(void *flag)
{
    *(atomic_int *)flag = true;
}

struct start {
    void (*fn)(void *);
    void *arg;
    atomic_int started;
};

static void report_start(void *arg)
{
    struct start *start = arg;
    void (*fn)(void *) = start->fn;
    arg = start->arg;
    start->started = true;
    fn(arg);
}

weft_fiber *spawn_elsewhere(void (*fn)(void *), void *arg)
{
    struct start start = {fn, arg, false};
    weft_fiber *fiber = spawn(report_start, &start);
    block_until(&start.started, 1, "an idle worker starts a new fiber whose parent is busy");
    return fiber;
}
