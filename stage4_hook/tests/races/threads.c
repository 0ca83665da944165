/* The hooked waits between threads. What they guard is plain data, so a second task that gets in is
 * also a data race. */
#include <scenario.h>
#include <sched.h>
#include <semaphore.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int total;
static void (*thread_task)(void *);

static void *run_thread_task(void *unused)
{
    thread_task(NULL);
    return unused;
}

/* Runs `task` four times: on two fibers of this worker, on another worker, and on a plain thread.
 */
static void run_everywhere(void (*task)(void *))
{
    thread_task = task;
    pthread_t thread = start_thread(run_thread_task, NULL);
    weft_fiber *far = spawn_on(1, task, NULL), *near = spawn_on(0, task, NULL);
    task(NULL);
    join(far);
    join(near);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

static void add_slowly(void)
{
    int seen = total;
    sched_yield();
    total = seen + 1;
}

static void add_under_mutex(void *unused)
{
    (void)unused;
    ck_assert_int_eq(pthread_mutex_lock(&mutex), 0);
    add_slowly();
    ck_assert_int_eq(pthread_mutex_unlock(&mutex), 0);
}

FIBER_TEST(pthread_mutex_has_one_owner, 2)
{
    run_everywhere(add_under_mutex);
    ck_assert_int_eq(total, 4);
}

static void add_under_mutex_twice(void *unused)
{
    pthread_mutex_lock(&mutex);
    add_under_mutex(unused);
    add_slowly();
    pthread_mutex_unlock(&mutex);
}

FIBER_TEST(recursive_mutex_has_one_owner, 2)
{
    mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    run_everywhere(add_under_mutex_twice);
    ck_assert_int_eq(total, 8);
}

static void add_unless_late(void *unused)
{
    (void)unused;
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_nsec = soon.tv_nsec < 999000000 ? soon.tv_nsec + 1000 : soon.tv_nsec;
    if (pthread_mutex_timedlock(&mutex, &soon) == 0) {
        add_slowly();
        pthread_mutex_unlock(&mutex);
    }
}

/* The holder is suspended, so the waiters have no timer that could mend a lost wake-up. */
FIBER_TEST(a_waiter_that_gives_up_strands_no_other, 2)
{
    pthread_mutex_lock(&mutex);
    weft_fiber *waiters[] = {spawn_on(1, add_unless_late, NULL), spawn_on(1, add_under_mutex, NULL),
                             spawn_on(0, add_under_mutex, NULL)};
    weft_yield();
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < COUNT(waiters); i++)
        join(waiters[i]);
    ck_assert_int_ge(total, 2);
}

static void read_then_write(void *unused)
{
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    (void)unused;
    pthread_rwlock_rdlock(&rwlock);
    int seen = total;
    sched_yield();
    ck_assert_int_eq(total, seen);
    pthread_rwlock_unlock(&rwlock);
    pthread_rwlock_wrlock(&rwlock);
    add_slowly();
    pthread_rwlock_unlock(&rwlock);
}

FIBER_TEST(pthread_writer_is_alone, 2)
{
    run_everywhere(read_then_write);
    ck_assert_int_eq(total, 4);
}

/* The last to come signals one waiter, which signals the next. */
static void wait_for_all(void *unused)
{
    static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    (void)unused;
    pthread_mutex_lock(&mutex);
    for (total++; total < 4;)
        ck_assert_int_eq(pthread_cond_wait(&cond, &mutex), 0);
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&cond);
}

FIBER_TEST(pthread_signal_is_not_missed, 2)
{
    run_everywhere(wait_for_all);
    ck_assert_int_eq(total, 4);
}

enum { TURNS = 10 };

/* The other fiber spins on the mutex, so its signal comes as soon after the unlock as one can. */
static void take_turns(void *parity)
{
    static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    for (int turn = 0; turn < TURNS; turn++) {
        while (pthread_mutex_trylock(&mutex) != 0)
            sched_yield();
        while (total % 2 != (parity != NULL))
            ck_assert_int_eq(pthread_cond_wait(&cond, &mutex), 0);
        total++;
        pthread_cond_signal(&cond);
        pthread_mutex_unlock(&mutex);
    }
}

FIBER_TEST(a_signal_right_after_the_unlock_is_not_missed, 2)
{
    weft_fiber *odd = spawn_on(1, take_turns, "odd");
    take_turns(NULL);
    join(odd);
    ck_assert_int_eq(total, 2 * TURNS);
}

static void initialise(void *unused)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)unused;
    pthread_once(&once, add_slowly);
    ck_assert_int_eq(total, 1);
}

FIBER_TEST(once_never_blocks_the_initialisers_worker, 2)
{
    run_everywhere(initialise);
}

static sem_t semaphore;

static void add_under_semaphore(void *unused)
{
    (void)unused;
    ck_assert_int_eq(sem_wait(&semaphore), 0);
    add_slowly();
    sem_post(&semaphore);
}

FIBER_TEST(posix_semaphore_admits_its_count, 2)
{
    sem_init(&semaphore, 0, 1);
    run_everywhere(add_under_semaphore);
    ck_assert_int_eq(total, 4);
}

static pthread_barrier_t *barrier;

/* The one that gets the special result frees the barrier, while others may still be leaving. */
static void meet_twice(void *unused)
{
    (void)unused;
    pthread_barrier_t *own = barrier;
    int result = pthread_barrier_wait(own);
    if (result == PTHREAD_BARRIER_SERIAL_THREAD)
        total++;
    result = pthread_barrier_wait(own);
    ck_assert_int_eq(total, 1);
    if (result == PTHREAD_BARRIER_SERIAL_THREAD) {
        pthread_barrier_destroy(own);
        free(own);
    }
}

FIBER_TEST(barrier_may_be_freed_at_once, 2)
{
    barrier = malloc(sizeof *barrier);
    pthread_barrier_init(barrier, NULL, 4);
    run_everywhere(meet_twice);
}
