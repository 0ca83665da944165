/* Conditions, once, barriers, joins, semaphores and futexes. */
#include "twin.h"

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static int tickets;

static void need_conditions(void)
{
    if (under_tsan() && weft_self())
        skip_test("ThreadSanitizer takes condition variables past a shared library's hooks");
}

static void take_ticket(int unused)
{
    (void)unused;
    pthread_mutex_lock(&mutex);
    while (tickets == 0)
        ck_assert_int_eq(pthread_cond_wait(&cond, &mutex), 0);
    tickets--;
    pthread_mutex_unlock(&mutex);
}

static void give_tickets(int count)
{
    usleep(PAUSE_MS * 1000);
    pthread_mutex_lock(&mutex);
    tickets += count;
    ck_assert_int_eq(count == 1 ? pthread_cond_signal(&cond) : pthread_cond_broadcast(&cond), 0);
    pthread_mutex_unlock(&mutex);
}

static atomic_bool thread_has_ticket;

static void *take_then_give(void *unused)
{
    take_ticket(0);
    thread_has_ticket = true;
    give_tickets(1);
    return unused;
}

TWIN_TEST(a_condition_wakes_tasks_and_plain_threads)
{
    need_conditions();
    struct task *giver = later(give_tickets, 1);
    take_ticket(0);
    finish(giver);

    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, take_then_give, NULL), 0);
    struct task *takers[] = {later(take_ticket, 0), later(take_ticket, 0)};
    giver = later(give_tickets, 3);
    finish(takers[0]);
    finish(takers[1]);
    finish(giver);
    while (!thread_has_ticket)
        sched_yield();
    take_ticket(0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_int_eq(tickets, 0);
}

static atomic_bool thread_has_mutex;

static void *hold_then_wait(void *unused)
{
    pthread_mutex_lock(&mutex);
    thread_has_mutex = true;
    usleep(5 * PAUSE_MS * 1000);
    while (tickets == 0)
        pthread_cond_wait(&cond, &mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

TWIN_TEST(a_waiter_notices_the_unlock_inside_a_threads_condition_wait)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, hold_then_wait, NULL), 0);
    while (!thread_has_mutex)
        sched_yield();
    give_tickets(1);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

TWIN_TEST(a_condition_times_out_on_its_own_clock)
{
    need_conditions();
    for (int way = 0; way < 3; way++) {
        clockid_t clock = way == 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        pthread_condattr_t settings;
        pthread_condattr_init(&settings);
        pthread_condattr_setclock(&settings, way == 1 ? CLOCK_MONOTONIC : CLOCK_REALTIME);
        pthread_cond_init(&cond, &settings);

        weft_time began = weft_now();
        struct timespec soon = in_ms(clock, 5);
        pthread_mutex_lock(&mutex);
        ck_assert_int_eq(way == 2 ? pthread_cond_clockwait(&cond, &mutex, clock, &soon)
                                  : pthread_cond_timedwait(&cond, &mutex, &soon),
                         ETIMEDOUT);
        assert_took(began, 4);
        ck_assert_int_eq(pthread_mutex_trylock(&mutex), EBUSY);
        ck_assert_int_eq(pthread_cond_timedwait(&cond, &mutex, &(struct timespec){0, -1}), EINVAL);
        pthread_mutex_unlock(&mutex);
        pthread_cond_destroy(&cond);
    }
}

static void *signal_and_end_as_owner(void *robust)
{
    pthread_mutex_lock(robust);
    pthread_cond_signal(&cond);
    return NULL;
}

TWIN_TEST(a_condition_wait_reports_a_dead_owner)
{
    if (under_tsan())
        skip_test("ThreadSanitizer reports a thread that ends with a lock");
    static pthread_mutex_t robust;
    pthread_mutexattr_t settings;
    pthread_mutexattr_init(&settings);
    pthread_mutexattr_setrobust(&settings, PTHREAD_MUTEX_ROBUST);
    ck_assert_int_eq(pthread_mutex_init(&robust, &settings), 0);
    pthread_mutex_lock(&robust);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, signal_and_end_as_owner, &robust), 0);
    ck_assert_int_eq(pthread_cond_wait(&cond, &robust), EOWNERDEAD);
    pthread_mutex_consistent(&robust);
    pthread_mutex_unlock(&robust);
    pthread_join(thread, NULL);
}

TWIN_TEST(a_condition_wait_needs_its_mutex)
{
    if (under_tsan())
        skip_test("ThreadSanitizer reports the misuse");
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    ck_assert_int_eq(pthread_cond_wait(&cond, &checked), EPERM);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static once_flag c11_once = ONCE_FLAG_INIT;
static int initialised;

static void initialise_slowly(void)
{
    usleep(2 * PAUSE_MS * 1000);
    initialised++;
}

static void initialise(int round)
{
    if (round == 1)
        ck_assert_int_eq(pthread_once(&once, initialise_slowly), 0);
    else
        call_once(&c11_once, initialise_slowly);
    ck_assert_int_eq(initialised, round);
}

TWIN_TEST(an_initialiser_may_sleep)
{
    if (under_tsan())
        skip_test("ThreadSanitizer has a pthread_once of its own");
    for (int round = 1; round <= 2; round++) {
        struct task *other = later(initialise, round);
        initialise(round);
        finish(other);
    }
}

static pthread_barrier_t barrier;
static atomic_int arrivals, serials;

static void meet(int rounds)
{
    for (int round = 1; round <= rounds; round++) {
        arrivals++;
        int result = pthread_barrier_wait(&barrier);
        serials += result == PTHREAD_BARRIER_SERIAL_THREAD;
        ck_assert_int_ge(arrivals, 3L * round);
    }
}

static void *meet_on_thread(void *unused)
{
    meet(20);
    return unused;
}

TWIN_TEST(a_barrier_holds_tasks_and_a_plain_thread)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_barrier_init(&barrier, NULL, 0), EINVAL);
    ck_assert_int_eq(pthread_barrier_init(&barrier, NULL, 3), 0);
    ck_assert_int_eq(pthread_create(&thread, NULL, meet_on_thread, NULL), 0);
    struct task *other = later(meet, 20);
    meet(20);
    finish(other);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_int_eq(serials, 20);
    ck_assert_int_eq(pthread_barrier_destroy(&barrier), 0);
}

static void *read_one(void *fd)
{
    return (void *)read(*(int *)fd, &(char){0}, 1);
}

TWIN_TEST(other_tasks_run_during_a_join)
{
    int ends[2];
    pthread_t thread;
    void *value;
    socket_pair(ends);
    ck_assert_int_eq(pthread_create(&thread, NULL, read_one, ends), 0);
    struct timespec soon = in_ms(CLOCK_REALTIME, 2);
    ck_assert_int_eq(pthread_timedjoin_np(thread, &value, &soon), ETIMEDOUT);
    struct task *writer = later(write_x, ends[1]);
    ck_assert_int_eq(pthread_join(thread, &value), 0);
    ck_assert_ptr_eq(value, (void *)1);
    finish(writer);
}

static sem_t semaphore;

static void post(int count)
{
    while (count-- > 0)
        sem_post(&semaphore);
}

static void take(int unused)
{
    (void)unused;
    assert_ok(sem_wait(&semaphore));
}

TWIN_TEST(a_semaphore_counts_and_times_out)
{
    sem_init(&semaphore, 0, 0);
    struct task *taker = later(take, 0), *poster = later(post, 3);
    errno = EDOM;
    take(0);
    ck_assert_int_eq(errno, EDOM);
    while (sem_trywait(&semaphore) < 0)
        continue;
    finish(taker);
    finish(poster);
    struct timespec soon = in_ms(CLOCK_REALTIME, 2);
    assert_fails(sem_timedwait(&semaphore, &soon), ETIMEDOUT);
    soon = in_ms(CLOCK_MONOTONIC, 2);
    assert_fails(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &soon), ETIMEDOUT);
    assert_fails(sem_timedwait(&semaphore, &(struct timespec){0, -1}), EINVAL);
}

static void post_once(void)
{
    post(1);
}

TWIN_TEST(a_signal_handler_interrupts_or_posts_a_semaphore)
{
    if (under_tsan())
        skip_test("under ThreadSanitizer the hooks do not see signal handlers");
    sem_init(&semaphore, 0, 0);
    signal_often(0, NULL);
    assert_fails(sem_wait(&semaphore), EINTR);
    signal_often(SA_RESTART, post_once);
    finish(later(take, 0));
}

static struct shared {
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    pthread_barrier_t barrier;
    sem_t semaphore;
    bool ready;
} * shared;

static void make_shared(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    pthread_mutexattr_t for_mutex;
    pthread_condattr_t for_cond;
    pthread_barrierattr_t for_barrier;
    pthread_mutexattr_init(&for_mutex);
    pthread_condattr_init(&for_cond);
    pthread_barrierattr_init(&for_barrier);
    pthread_mutexattr_setpshared(&for_mutex, PTHREAD_PROCESS_SHARED);
    pthread_condattr_setpshared(&for_cond, PTHREAD_PROCESS_SHARED);
    pthread_barrierattr_setpshared(&for_barrier, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared->mutex, &for_mutex);
    pthread_cond_init(&shared->cond, &for_cond);
    pthread_barrier_init(&shared->barrier, &for_barrier, 2);
    sem_init(&shared->semaphore, 1, 0);
}

/* The child takes each step only when a task of the parent has told it to. */
static void take_steps_in_child(int fd)
{
    bool ok = read(fd, &(char){0}, 1) == 1 && sem_post(&shared->semaphore) == 0 &&
              read(fd, &(char){0}, 1) == 1 && pthread_mutex_lock(&shared->mutex) == 0;
    shared->ready = true;
    pthread_cond_signal(&shared->cond);
    ok = ok && read(fd, &(char){0}, 1) == 1;
    pthread_mutex_unlock(&shared->mutex);
    ok = ok && read(fd, &(char){0}, 1) == 1;
    pthread_barrier_wait(&shared->barrier);
    _exit(!ok);
}

static void write_x_twice(int fd)
{
    write_x(fd);
    usleep(5 * PAUSE_MS * 1000);
    write_x(fd);
}

TWIN_TEST(waits_work_between_processes)
{
    need_conditions();
    int ends[2], status;
    socket_pair(ends);
    make_shared();
    pid_t child = fork();
    if (child == 0)
        take_steps_in_child(ends[1]);

    struct task *teller = later(write_x, ends[0]);
    assert_ok(sem_wait(&shared->semaphore));
    finish(teller);
    pthread_mutex_lock(&shared->mutex);
    teller = later(write_x_twice, ends[0]);
    while (!shared->ready)
        ck_assert_int_eq(pthread_cond_wait(&shared->cond, &shared->mutex), 0);
    pthread_mutex_unlock(&shared->mutex);
    finish(teller);
    teller = later(write_x, ends[0]);
    pthread_barrier_wait(&shared->barrier);
    finish(teller);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static atomic_int word;

static void set_word(int value)
{
    word = value;
    assert_ok(syscall(SYS_futex, &word, FUTEX_WAKE, 1));
}

TWIN_TEST(a_futex_waits_through_syscall)
{
    struct timespec length = {0, WEFT_MS}, soon = in_ms(CLOCK_REALTIME, 2);
    assert_fails(syscall(SYS_futex, &word, FUTEX_WAIT, 1, NULL), EAGAIN);
    assert_fails(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &length), ETIMEDOUT);
    assert_fails(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &soon, NULL,
                         FUTEX_BITSET_MATCH_ANY),
                 ETIMEDOUT);
    struct task *setter = later(set_word, 1);
    while (word == 0)
        syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL);
    finish(setter);
}

static mtx_t c11_mutex;
static cnd_t c11_cond;

static void signal_c11(int unused)
{
    (void)unused;
    mtx_lock(&c11_mutex);
    tickets++;
    cnd_broadcast(&c11_cond);
    mtx_unlock(&c11_mutex);
}

static int wait_c11(void *unused)
{
    (void)unused;
    mtx_lock(&c11_mutex);
    while (tickets == 0)
        ck_assert_int_eq(cnd_wait(&c11_cond, &c11_mutex), thrd_success);
    mtx_unlock(&c11_mutex);
    return -7;
}

TWIN_TEST(c11_waits)
{
    if (test_is_instrumented())
        skip_test("sanitizers do not know thrd_create");
    thrd_t thread;
    int result;
    mtx_init(&c11_mutex, mtx_timed);
    cnd_init(&c11_cond);
    struct timespec soon = in_ms(CLOCK_REALTIME, 2);
    mtx_lock(&c11_mutex);
    ck_assert_int_eq(mtx_trylock(&c11_mutex), thrd_busy);
    ck_assert_int_eq(cnd_timedwait(&c11_cond, &c11_mutex, &soon), thrd_timedout);
    mtx_unlock(&c11_mutex);

    ck_assert_int_eq(thrd_create(&thread, wait_c11, NULL), thrd_success);
    struct task *signaller = later(signal_c11, 0);
    ck_assert_int_eq(thrd_sleep(&(struct timespec){0, 1000}, NULL), 0);
    wait_c11(NULL);
    ck_assert_int_eq(thrd_join(thread, &result), thrd_success);
    ck_assert_int_eq(result, -7);
    finish(signaller);
}
