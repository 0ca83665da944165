/* The switch, stealing and the wait, seen from inside. A lab grades them in this order, so the
 * tests of one part use none of the later ones. */
#include "../src/scheduler.h"

#include <fibers.h>
#include <sched.h>
#include <sys/mman.h>
#include <weft/sync.h>

static const struct wait_kind testing = {.name = "test"};

static void two_turns(void *mark)
{
    for (int i = 0; i < 2; i++) {
        ck_assert_msg(weft_fiber_state(weft_self()) == WEFT_FIBER_RUNNING,
                      "a fiber that runs must be in the state RUNNING");
        mark_step(*(char *)mark);
        weft_yield();
    }
}

LAB_TEST(a_fiber_that_yields_goes_to_the_back, 1)
{
    weft_fiber *a = spawn(two_turns, "a");
    weft_detach(spawn(two_turns, "b"));
    for (int i = 0; i < 2; i++) {
        mark_step('m');
        weft_yield();
        ck_assert_msg(weft_fiber_state(a) == WEFT_FIBER_READY,
                      "a fiber that has yielded must be in the state READY");
    }
    ck_assert_msg(!strcmp(marked_steps(), "mabmab"), "expected the turns 'mabmab', but got '%s'",
                  marked_steps());
    weft_detach(a);
}

static void leave_two_behind(void)
{
    weft_detach(spawn(two_turns, "a"));
    weft_detach(spawn(two_turns, "b"));
}

TEST_WITH_LIMIT(the_run_lasts_until_every_fiber_has_ended, LAB_SECONDS)
{
    run_on_fibers(1, leave_two_behind);
    ck_assert_msg(!strcmp(marked_steps(), "abab"),
                  "expected the turns 'abab' before weft_run returned, but got '%s'",
                  marked_steps());
    ck_assert_msg(runtime.holds == 0, "weft_run returned with fibers that were never freed");
    ck_assert_msg(!runtime.workers[0].running, "a worker between fibers must have none running");
}

static void mark_message(struct message *message)
{
    (void)message;
    ck_assert_msg(!weft_self(), "a message must run between fibers, with none running");
    mark_step('!');
}

LAB_TEST(a_busy_worker_still_reads_its_mailbox, 1)
{
    static struct message message = {.run = mark_message};
    weft_detach(spawn(two_turns, "a"));
    this_worker()->until_poll = POLL_INTERVAL;
    this_worker()->mailbox = &message;
    weft_yield();
    ck_assert_msg(!strcmp(marked_steps(), "!a"),
                  "expected the message and then the other fiber, '!a', but got '%s'",
                  marked_steps());
}

/* This stage's back end has no events and no timers. A test puts one in its place that counts. */
static int polls;
static struct timer *timer_in_heap;

static void count_poll(struct worker *self, bool wait)
{
    (void)self;
    ck_assert_msg(!wait, "the worker went to sleep, though a fiber should be ready");
    polls++;
}

static void add_timer(struct worker *self, struct timer *timer)
{
    (void)self;
    timer->previous = timer_in_heap = timer;
}

static void remove_timer(struct worker *self, struct timer *timer)
{
    (void)self;
    timer->previous = timer_in_heap = NULL;
}

/* The back end is a constant, so its page must first be made writable. Each test is a process. */
static struct backend *writable_backend(void)
{
    struct backend *volatile backend = (struct backend *)&run_backend;
    size_t offset = (uintptr_t)backend % getpagesize();
    ck_assert_int_eq(
        mprotect((char *)backend - offset, offset + sizeof *backend, PROT_READ | PROT_WRITE), 0);
    return backend;
}

static void use_counting_backend(void)
{
    struct backend *backend = writable_backend();
    backend->poll = count_poll;
    backend->add_timer = add_timer;
    backend->remove_timer = remove_timer;
}

static void yield_often(void *arg)
{
    (void)arg;
    for (int i = 0; i < 5 * POLL_INTERVAL; i++)
        weft_yield();
}

LAB_TEST(a_busy_worker_still_polls, 1)
{
    use_counting_backend();
    weft_detach(spawn(yield_often, NULL));
    yield_often(NULL);
    ck_assert_msg(polls >= 9 && polls <= 11, "expected about 10 polls in %d switches, but got %d",
                  10 * POLL_INTERVAL, polls);
}

static void keep_errno(void *value)
{
    errno = *(int *)value;
    weft_yield();
    ck_assert_msg(errno == *(int *)value, "another fiber changed this fiber's errno");
}

static void note_switch(struct switch_hook *hook, weft_fiber *self, bool leaving)
{
    (void)hook;
    ck_assert_msg(self == weft_self() && self->state != WEFT_FIBER_RUNNING,
                  "a switch hook must run on its fiber, whose state must not be RUNNING");
    mark_step(leaving ? '(' : ')');
    errno = EILSEQ;
}

LAB_TEST(a_switch_keeps_errno_and_runs_the_hooks, 1)
{
    static int mine = EDOM, others = ERANGE;
    struct switch_hook hook = {.run = note_switch};
    weft_detach(spawn(keep_errno, &others));
    weft_detach(spawn(two_turns, "a"));
    fiber_add_switch_hook(weft_self(), &hook);
    this_worker()->budget = 0;
    keep_errno(&mine);
    fiber_remove_switch_hook(weft_self(), &hook);
    ck_assert_str_eq(marked_steps(), "(a)");
    ck_assert_msg(this_worker()->budget == CALL_BUDGET, "a turn must begin with a full budget");
}

LAB_TEST(a_fiber_that_has_run_is_not_stealable, 1)
{
    weft_fiber *fiber = spawn(two_turns, "a");
    fiber->stealable = true; /* as a new fiber is, when there are several workers */
    weft_yield();
    ck_assert_msg(!fiber->stealable, "a fiber that is not migratable can still be stolen");
    weft_detach(fiber);
}

static atomic_bool thief_is_held, thief_has_looked;
static int first_stolen = -1, left_behind;

static void hold_the_thief(struct message *message)
{
    (void)message;
    thief_is_held = true;
    while (thief_is_held)
        sched_yield();
}

static void look_at_the_victim(void *number)
{
    if (thief_has_looked)
        return;
    first_stolen = *(int *)number;
    left_behind = runtime.workers[0].shared_count;
    ck_assert_msg(weft_self()->worker == this_worker(), "a stolen fiber must know its new worker");
    thief_has_looked = true;
}

static int victims_fibers;

static void let_one_steal_happen(void)
{
    static struct message message = {.run = hold_the_thief};
    static int numbers[100];
    worker_post(&runtime.workers[1], &message);
    while (!thief_is_held)
        sched_yield();
    for (int i = 0; i < victims_fibers; i++) {
        numbers[i] = i;
        weft_detach(spawn(look_at_the_victim, &numbers[i]));
    }
    thief_is_held = false;
    while (!thief_has_looked)
        sched_yield();
}

TEST(a_thief_takes_the_older_half)
{
    static const int cases[][2] = {{1, 1}, {5, 3}, {8, 4}, {100, 32}};
    for (int i = 0; i < COUNT(cases); i++) {
        victims_fibers = cases[i][0];
        thief_has_looked = false;
        run_on_fibers(2, let_one_steal_happen);
        ck_assert_msg(first_stolen == 0 && victims_fibers - left_behind == cases[i][1],
                      "of %d fibers, expected the first %d stolen, but %d were, from number %d",
                      victims_fibers, cases[i][1], victims_fibers - left_behind, first_stolen);
    }
}

/* A back end in which idle workers stay until the test lets them go, whoever wakes them. */
static atomic_int sleepers, wakes;
static atomic_long holds_at_wake;
static atomic_bool sleepers_may_go;

static void sleep_until_let_go(struct worker *self, bool wait)
{
    (void)self;
    if (!wait)
        return;
    sleepers++;
    do
        usleep(1000);
    while (!sleepers_may_go);
}

static void count_wake(struct worker *worker)
{
    (void)worker;
    wakes++;
    holds_at_wake = runtime.holds;
}

static void run_beside_sleepers(void (*body)(void))
{
    writable_backend()->poll = sleep_until_let_go;
    writable_backend()->wake = count_wake;
    run_on_fibers(4, body);
}

static void wait_for_sleepers(void)
{
    while (sleepers < weft_worker_count() - 1)
        sched_yield();
}

static void spawn_a_burst(void)
{
    wait_for_sleepers();
    for (int i = 0; i < 5; i++)
        weft_detach(spawn(two_turns, "b"));
    ck_assert_msg(wakes == 1, "expected five spawns to wake one worker, but they woke %d", wakes);
    sleepers_may_go = true;
}

TEST(a_burst_of_spawns_wakes_one_thief)
{
    run_beside_sleepers(spawn_a_burst);
}

static void on_another_thread(void *(*fn)(void *), void *arg)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, fn, arg), 0);
    pthread_join(thread, NULL);
}

static void *post_to_worker_1(void *message)
{
    worker_post(&runtime.workers[1], message);
    return NULL;
}

static void post_from_outside(void)
{
    static struct message message = {.run = mark_message};
    wait_for_sleepers();
    long holds = runtime.holds;
    on_another_thread(post_to_worker_1, &message);
    ck_assert_msg(holds_at_wake > holds, "the run could have ended while the worker was woken");
    ck_assert_msg(runtime.holds == holds, "worker_post still holds the run");
    sleepers_may_go = true;
}

TEST(a_plain_thread_holds_the_run_while_it_posts)
{
    run_beside_sleepers(post_from_outside);
}

static void begin_two_waits(void)
{
    wait_begin(weft_self(), &testing, NULL);
    wait_begin(weft_self(), &testing, NULL);
}

TEST(a_wait_inside_a_wait_names_the_rule)
{
    assert_fiber_panics(begin_two_waits, "a test wait began inside another wait or a switch");
}

static void *wake_with_epipe(void *fiber)
{
    fiber_wake(fiber, EPIPE);
    return NULL;
}

static void be_woken_on_the_stack(void *from_outside)
{
    weft_fiber *self = weft_self();
    struct worker *worker = this_worker();
    wait_begin(self, &testing, NULL);
    if (*(bool *)from_outside)
        on_another_thread(wake_with_epipe, self);
    else
        wake_with_epipe(self);
    ck_assert_msg(list_is_empty(&worker->shared),
                  "a woken fiber can be stolen while it is still on its stack");
    ck_assert_int_eq(park(self), EPIPE);
    ck_assert_msg(!worker->mailbox, "park returned with its fiber still in the mailbox");
}

LAB_TEST(a_fiber_is_not_offered_to_thieves_until_it_has_switched, 1)
{
    join(spawn_migratable(be_woken_on_the_stack, &(bool){false}));
    join(spawn_migratable(be_woken_on_the_stack, &(bool){true}));
}

static void park_once(void *arg)
{
    (void)arg;
    wait_begin(weft_self(), &testing, NULL);
    park(weft_self());
}

LAB_TEST(waking_a_fiber_of_another_worker_expects_a_reply, 2)
{
    for (int worker = 0; worker < 2; worker++) {
        weft_fiber *fiber = spawn_on(worker, park_once, NULL);
        while (weft_fiber_state(fiber) != WEFT_FIBER_PARKED)
            weft_yield();
        ck_assert_msg(!this_worker()->expects_reply, "only a wake should set expects_reply");
        fiber_wake(fiber, 0);
        ck_assert_msg(this_worker()->expects_reply == (worker != 0),
                      "expects_reply is wrong after a wake of a fiber on worker %d", worker);
        join(fiber);
    }
}

static void park_cancelled(void *arg)
{
    (void)arg;
    weft_fiber *self = weft_self();
    weft_cancel(self);
    weft_scope shield = weft_shield();
    wait_begin(self, &testing, NULL);
    weft_cancel(self);
    ck_assert_msg(park(self) == EPIPE, "a cancellation ended a shielded wait");
    weft_scope_end(shield);
    wait_begin(self, &testing, NULL);
    ck_assert_int_eq(park(self), ECANCELED);
}

static void expect_done(weft_fiber *fiber, const char *who)
{
    for (int i = 0; i < 4; i++)
        weft_yield();
    ck_assert_msg(weft_fiber_state(fiber) == WEFT_FIBER_DONE, "%s is still parked", who);
    join(fiber);
}

LAB_TEST(an_earlier_cancellation_ends_a_park_unless_shielded, 1)
{
    weft_fiber *fiber = spawn(park_cancelled, NULL);
    for (int i = 0; i < 3; i++)
        weft_yield();
    wake_with_epipe(fiber);
    expect_done(fiber, "a fiber that was cancelled before it parked");
}

static struct wait_lock lock;
static struct list queue = {&queue, &queue};

static void wait_in_queue(void *expected)
{
    wait_lock(&lock);
    ck_assert_int_eq(wait_in(&queue, &lock, &testing, &queue), *(int *)expected);
    ck_assert_msg(!lock.spin.held, "wait_in returned with the lock held");
    ck_assert_msg(list_is_empty(&queue), "wait_in returned with its waiter still in the queue");
}

LAB_TEST(a_waiter_that_gives_up_leaves_the_queue, 1)
{
    weft_fiber *fiber = spawn(wait_in_queue, &(int){ECANCELED});
    weft_yield();
    ck_assert_msg(!list_is_empty(&queue), "a fiber in wait_in is not in the queue");
    weft_cancel(fiber);
    ck_assert_msg(list_is_empty(&queue), "a cancelled fiber is still in the queue");
    expect_done(fiber, "a cancelled waiter");
}

static void wait_with_a_deadline(void *expected)
{
    weft_self()->deadline = WEFT_FOREVER - 1;
    wait_in_queue(expected);
}

LAB_TEST(a_deadline_is_a_timer_that_lasts_as_long_as_the_wait, 1)
{
    use_counting_backend();
    weft_fiber *fiber = spawn(wait_with_a_deadline, &(int){ETIMEDOUT});
    weft_yield();
    struct timer *timer = timer_in_heap;
    ck_assert_msg(timer && timer->when == WEFT_FOREVER - 1, "no timer was added for the deadline");
    remove_timer(this_worker(), timer);
    timer->expire(timer);
    expect_done(fiber, "a fiber whose timer has expired");

    fiber = spawn(wait_with_a_deadline, &(int){EPIPE});
    weft_yield();
    fiber_wake(fiber, EPIPE);
    expect_done(fiber, "a fiber that was woken");
    ck_assert_msg(!timer_in_heap, "a wait that was woken in time left its timer in the heap");
}

static void lock_with_a_deadline(void *mutex)
{
    weft_self()->deadline = WEFT_FOREVER - 1;
    weft_mutex_lock(mutex);
    ck_assert_msg(*marked_steps(), "at its deadline, a fiber got a mutex that another one holds");
    ck_assert_msg(weft_self()->deadline == WEFT_FOREVER - 1, "the lock changed the deadline");
    weft_mutex_unlock(mutex);
}

LAB_TEST(a_deadline_does_not_end_the_wait_for_a_mutex, 1)
{
    use_counting_backend();
    weft_mutex *mutex = weft_mutex_create();
    weft_mutex_lock(mutex);
    weft_fiber *fiber = spawn(lock_with_a_deadline, mutex);
    weft_yield();
    struct timer *timer = timer_in_heap;
    if (timer) {
        remove_timer(this_worker(), timer);
        timer->expire(timer);
    }
    weft_yield();
    mark_step('u');
    weft_mutex_unlock(mutex);
    expect_done(fiber, "a fiber that was handed the mutex");
    weft_mutex_destroy(mutex);
}
