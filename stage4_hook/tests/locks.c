/* pthread locks. On fibers all tasks share one worker, so a lock that blocked it would hang. */
#include "twin.h"

#include <pthread.h>
#include <semaphore.h>
#include <threads.h>
#include <weft/hooks.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static mtx_t c11_mutex;
static atomic_int inside;

static void make_mutex(int type, bool robust)
{
    pthread_mutexattr_t settings;
    pthread_mutexattr_init(&settings);
    pthread_mutexattr_settype(&settings, type);
    pthread_mutexattr_setrobust(&settings, robust ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED);
    ck_assert_int_eq(pthread_mutex_init(&mutex, &settings), 0);
}

static void sleep_alone(void)
{
    ck_assert_int_eq(++inside, 1);
    usleep(2 * PAUSE_MS * 1000);
    inside--;
}

enum way { PLAIN, TIMED, CLOCKED, SPINNING, WRITER, TIMED_WRITER, SPIN_LOCK, C11, WAYS };

static void hold_and_sleep(int way)
{
    struct timespec real = in_ms(CLOCK_REALTIME, 60000), steady = in_ms(CLOCK_MONOTONIC, 60000);
    if (way == SPINNING)
        while (pthread_mutex_trylock(&mutex) != 0)
            continue;
    ck_assert_int_eq(way == PLAIN     ? pthread_mutex_lock(&mutex)
                     : way == TIMED   ? pthread_mutex_timedlock(&mutex, &real)
                     : way == CLOCKED ? pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &steady)
                     : way == WRITER  ? pthread_rwlock_wrlock(&rwlock)
                     : way == TIMED_WRITER ? pthread_rwlock_timedwrlock(&rwlock, &real)
                     : way == SPIN_LOCK    ? pthread_spin_lock(&spinlock)
                     : way == C11          ? mtx_lock(&c11_mutex)
                                           : 0,
                     0);
    sleep_alone();
    ck_assert_int_eq(way <= SPINNING       ? pthread_mutex_unlock(&mutex)
                     : way <= TIMED_WRITER ? pthread_rwlock_unlock(&rwlock)
                     : way == SPIN_LOCK    ? pthread_spin_unlock(&spinlock)
                                           : mtx_unlock(&c11_mutex),
                     0);
}

static void contend(int way)
{
    struct task *others[] = {later(hold_and_sleep, way), later(hold_and_sleep, way)};
    hold_and_sleep(way);
    finish(others[0]);
    finish(others[1]);
}

TWIN_TEST(each_lock_is_held_across_a_sleep)
{
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    mtx_init(&c11_mutex, mtx_plain);
    for (int way = 0; way < WAYS; way++)
        if (way != CLOCKED || !under_tsan()) /* which does not know that call */
            contend(way);
}

TWIN_TEST(each_type_of_mutex_lets_one_task_in)
{
    int types[] = {PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP};
    for (int i = 0; i < 2 * COUNT(types); i++) {
        make_mutex(types[i / 2], i % 2);
        contend(PLAIN);
        pthread_mutex_destroy(&mutex);
    }
}

static void find_it_taken(int unused)
{
    (void)unused;
    weft_time began = weft_now();
    struct timespec soon = in_ms(CLOCK_REALTIME, 5), wrong = {0, -1};
    ck_assert_int_eq(pthread_mutex_timedlock(&mutex, &soon), ETIMEDOUT);
    assert_took(began, 4);
    ck_assert_int_eq(pthread_mutex_trylock(&mutex), EBUSY);
    ck_assert_int_eq(pthread_mutex_timedlock(&mutex, &wrong), EINVAL);
    if (!under_tsan()) /* which reports the misuse */
        ck_assert_int_eq(pthread_mutex_unlock(&mutex), EPERM);
}

TWIN_TEST(a_recursive_mutex_belongs_to_one_task)
{
    enum { DEPTH = 600 }; /* the list of held locks grows twice */
    make_mutex(PTHREAD_MUTEX_RECURSIVE, false);
    for (int i = 0; i < DEPTH; i++)
        ck_assert_int_eq(pthread_mutex_lock(&mutex), 0);
    for (int i = 1; i < DEPTH; i++)
        ck_assert_int_eq(pthread_mutex_unlock(&mutex), 0);
    finish(later(find_it_taken, 0));
    ck_assert_int_eq(pthread_mutex_unlock(&mutex), 0);
    finish(later(hold_and_sleep, PLAIN));
}

TWIN_TEST(locking_twice_is_an_error_where_glibc_says_so)
{
    if (under_tsan())
        skip_test("ThreadSanitizer reports the misuse");
    make_mutex(PTHREAD_MUTEX_ERRORCHECK, false);
    pthread_mutex_lock(&mutex);
    ck_assert_int_eq(pthread_mutex_lock(&mutex), EDEADLK);
    finish(later(find_it_taken, 0));
    pthread_rwlock_wrlock(&rwlock);
    ck_assert_int_eq(pthread_rwlock_rdlock(&rwlock), EDEADLK);
    ck_assert_int_eq(pthread_rwlock_wrlock(&rwlock), EDEADLK);
}

TWIN_TEST(a_free_lock_refuses_a_clock_that_it_cannot_wait_on)
{
    struct timespec soon = in_ms(CLOCK_BOOTTIME, 5);
    ck_assert_int_eq(pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, &soon), EINVAL);
    ck_assert_int_eq(pthread_rwlock_clockrdlock(&rwlock, CLOCK_BOOTTIME, &soon), EINVAL);
}

static void read_too(int unused)
{
    (void)unused;
    struct timespec soon = in_ms(CLOCK_REALTIME, 2);
    ck_assert_int_eq(pthread_rwlock_timedwrlock(&rwlock, &soon), ETIMEDOUT);
    ck_assert_int_eq(pthread_rwlock_rdlock(&rwlock), 0);
    pthread_rwlock_unlock(&rwlock);
}

TWIN_TEST(readers_share_and_a_writer_waits)
{
    pthread_rwlock_rdlock(&rwlock);
    finish(later(read_too, 0));
    struct task *writer = later(hold_and_sleep, WRITER);
    sleep_alone();
    pthread_rwlock_unlock(&rwlock);
    finish(writer);
}

static int ends[2];

static void *hold_until_told(void *unused)
{
    pthread_mutex_lock(&mutex);
    write_x(ends[1]);
    ck_assert_int_eq(read(ends[1], &(char){0}, 1), 1);
    pthread_mutex_unlock(&mutex);
    return unused;
}

TWIN_TEST(other_tasks_run_while_a_plain_thread_holds_the_lock)
{
    pthread_t thread;
    socket_pair(ends);
    ck_assert_int_eq(pthread_create(&thread, NULL, hold_until_told, NULL), 0);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 1);
    struct task *teller = later(write_x, ends[0]);
    hold_and_sleep(PLAIN);
    finish(teller);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

static void lock_past_the_deadline(void *unused)
{
    (void)unused;
    weft_scope scope = weft_timeout(0);
    ck_assert_int_eq(pthread_mutex_lock(&mutex), 0);
    ck_assert_int_eq(inside, 0);
    pthread_mutex_unlock(&mutex);
    assert_fails(weft_check(), ECANCELED);
    weft_scope_end(scope);
}

FIBER_TEST(a_lock_wait_ignores_deadlines_and_cancellation, 1)
{
    weft_fiber *waiter = spawn(lock_past_the_deadline, NULL);
    pthread_mutex_lock(&mutex);
    until_parked(waiter);
    weft_cancel(waiter);
    sleep_alone();
    pthread_mutex_unlock(&mutex);
    join(waiter);
}

static sem_t semaphore;
static bool other_got_it;

static void take_and_sleep(int way)
{
    if (way < WAYS) {
        hold_and_sleep(way);
    } else {
        sem_wait(&semaphore);
        sleep_alone();
        sem_post(&semaphore);
    }
}

static void take_once(void *way)
{
    take_and_sleep(*(int *)way);
    other_got_it = true;
}

FIBER_TEST(a_fiber_that_takes_a_lock_again_and_again_starves_no_other, 1)
{
    sem_init(&semaphore, 0, 1);
    int ways[] = {PLAIN, WRITER, WAYS};
    for (int i = 0; i < COUNT(ways); i++) {
        weft_fiber *other = spawn(take_once, &ways[i]);
        other_got_it = false;
        for (int round = 0; round < 2; round++)
            take_and_sleep(ways[i]);
        ck_assert(other_got_it);
        join(other);
    }
}

enum { HANDOVERS = 20000 }; /* too many to finish, if each made the next one slower */

static void unlock_for_other(void *unused)
{
    (void)unused;
    for (int i = 0; i < HANDOVERS; i++) {
        sem_wait(&semaphore);
        pthread_mutex_unlock(&mutex);
    }
}

FIBER_TEST(a_plain_mutex_may_be_unlocked_by_another_fiber, 1)
{
    if (under_tsan())
        skip_test("ThreadSanitizer reports the misuse");
    sem_init(&semaphore, 0, 0);
    weft_fiber *other = spawn(unlock_for_other, NULL);
    for (int i = 0; i < HANDOVERS; i++) {
        pthread_mutex_lock(&mutex);
        sem_post(&semaphore);
    }
    join(other);
    ck_assert_int_eq(pthread_mutex_trylock(&mutex), 0);
}

static long total;

static void count_under_lock(void *unused)
{
    (void)unused;
    for (int i = 0; i < 200; i++) {
        ck_assert_int_eq(pthread_mutex_lock(&mutex), 0);
        long before = total;
        pid_t thread = gettid();
        sched_yield();
        ck_assert_int_eq(gettid(), thread);
        total = before + 1;
        ck_assert_int_eq(pthread_mutex_unlock(&mutex), 0);
        sched_yield();
    }
}

static void *count_on_thread(void *unused)
{
    count_under_lock(unused);
    return NULL;
}

FIBER_TEST(migratable_fibers_and_a_thread_share_a_mutex, 3)
{
    make_mutex(PTHREAD_MUTEX_RECURSIVE, false);
    weft_fiber *fibers[6];
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, count_on_thread, NULL), 0);
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn_migratable(count_under_lock, NULL);
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
    pthread_join(thread, NULL);
    ck_assert_int_eq(total, 200L * (COUNT(fibers) + 1));
}

static void lock_both(void *reversed)
{
    weft_set_name(reversed ? "right" : "left");
    pthread_mutex_lock(reversed ? &second : &mutex);
    weft_yield();
    pthread_mutex_lock(reversed ? &mutex : &second);
}

static void make_cycle(void *unused)
{
    (void)unused;
    weft_detach(spawn(lock_both, "reversed"));
    lock_both(NULL);
}

static void run_cycle(void)
{
    weft_run(1, make_cycle, NULL);
}

TEST(a_cycle_of_pthread_locks_is_reported)
{
    if (under_tsan())
        skip_test("ThreadSanitizer has a thread of its own, so the run would not end");
    struct outcome run = run_function(run_cycle);
    ck_assert_int_eq(run.status, 1);
    assert_contains(run.output, "wait for each other in a cycle");
    assert_contains(run.output, "pthread mutex");
    assert_contains(run.output, "right");
}

static void lock_without_hooks(void *unused)
{
    (void)unused;
    weft_set_hooks(false);
    pthread_mutex_lock(&mutex);
}

static void hold_while_other_has_no_hooks(void)
{
    make_mutex(PTHREAD_MUTEX_RECURSIVE, false);
    pthread_mutex_lock(&mutex);
    join(spawn(lock_without_hooks, NULL));
}

TEST(without_hooks_a_fiber_does_not_enter_anothers_recursive_mutex)
{
    assert_fiber_panics(hold_while_other_has_no_hooks, "a fiber of its worker holds");
}
