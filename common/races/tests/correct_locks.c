/* Correct programs, one for each way to order two threads. None may raise an alarm. */
#include "together.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <threads.h>
#include <ucontext.h>

static int total;
static atomic_int flag, other_flag;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Two threads each add twice, between `lock` and `unlock`. */
#define LOCK_TEST(name, set_up, lock, unlock)                                                      \
    static void add_with_##name(void)                                                              \
    {                                                                                              \
        for (int i = 0; i < 2; i++) {                                                              \
            lock;                                                                                  \
            total++;                                                                               \
            unlock;                                                                                \
        }                                                                                          \
    }                                                                                              \
    TEST(name)                                                                                     \
    {                                                                                              \
        set_up;                                                                                    \
        together(add_with_##name, add_with_##name);                                                \
        ck_assert_int_eq(total, 4);                                                                \
    }

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static sem_t semaphore;
static mtx_t c11_mutex;
static volatile int old_lock;

static void lock_by_futex(void)
{
    while (atomic_exchange_explicit(&flag, 1, memory_order_acquire))
        syscall(SYS_futex, &flag, FUTEX_WAIT_PRIVATE, 1, NULL);
}

static void unlock_by_futex(void)
{
    STORE(&flag, 0, release);
    syscall(SYS_futex, &flag, FUTEX_WAKE_PRIVATE, 1);
}

static void lock_by_sync(void)
{
    while (__sync_lock_test_and_set(&old_lock, 1))
        while (old_lock)
            ;
}

static void lock_by_swap(void)
{
    for (int free = 0; !atomic_compare_exchange_weak(&flag, &free, 1); free = 0)
        sched_yield();
}

/* clang-format off */
LOCK_TEST(mutex, , pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex))
LOCK_TEST(try_lock, , while (pthread_mutex_trylock(&mutex)), pthread_mutex_unlock(&mutex))
LOCK_TEST(write_lock, , pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock))
LOCK_TEST(spinlock, pthread_spin_init(&spinlock, 0), pthread_spin_lock(&spinlock),
          pthread_spin_unlock(&spinlock))
LOCK_TEST(semaphore, sem_init(&semaphore, 0, 1), sem_wait(&semaphore), sem_post(&semaphore))
LOCK_TEST(c11_mutex, mtx_init(&c11_mutex, mtx_plain), mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex))
LOCK_TEST(futex_lock, , lock_by_futex(), unlock_by_futex())
LOCK_TEST(sync_builtins, , lock_by_sync(), __sync_lock_release(&old_lock))
LOCK_TEST(compare_and_swap, , lock_by_swap(), STORE(&flag, 0, release))
/* clang-format on */

TEST(kinds_of_mutex_keep_their_rules)
{
    pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    ck_assert(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_lock(&recursive) == 0);
    ck_assert_int_eq(pthread_mutex_unlock(&checked), EPERM);
    ck_assert_int_eq(pthread_mutex_lock(&checked), 0);
    ck_assert_int_eq(pthread_mutex_lock(&checked), EDEADLK);
    ck_assert_int_eq(pthread_mutex_trylock(&checked), EBUSY);
}

static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;

static void await_total(void)
{
    pthread_mutex_lock(&mutex);
    while (total == 0)
        pthread_cond_wait(&cond, &mutex);
    pthread_mutex_unlock(&mutex);
}

static void announce_total(void)
{
    add_with_mutex();
    pthread_cond_signal(&cond);
}

TEST(condition)
{
    together(await_total, announce_total);
    ck_assert_int_eq(total, 2);
}

static void publish_with_fence(void)
{
    total = 7;
    atomic_thread_fence(memory_order_release);
    STORE(&flag, 1, relaxed);
}

static void receive_with_fence(void)
{
    while (!LOAD(&flag, relaxed))
        ;
    atomic_thread_fence(memory_order_acquire);
    ck_assert_int_eq(total, 7);
}

TEST(fences_order_relaxed_atomics)
{
    together(publish_with_fence, receive_with_fence);
}

static int seen[2];

static void store_fence_load(void)
{
    STORE(&flag, 1, relaxed);
    atomic_thread_fence(memory_order_seq_cst);
    seen[0] = LOAD(&other_flag, relaxed);
}

static void store_sync_load(void)
{
    STORE(&other_flag, 1, relaxed);
    __sync_synchronize();
    seen[1] = LOAD(&flag, relaxed);
}

TEST(full_fences_drain_the_store_buffer)
{
    together(store_fence_load, store_sync_load);
    ck_assert(seen[0] || seen[1]);
}

static void store_both(void)
{
    STORE(&flag, 1, relaxed);
    STORE(&other_flag, 1, release);
}

static void load_both(void)
{
    if (LOAD(&other_flag, acquire))
        ck_assert_int_eq(LOAD(&flag, relaxed), 1);
}

TEST(stores_stay_in_order)
{
    together(store_both, load_both);
}

static void add_one(void)
{
    total++;
}

static pthread_barrier_t barrier;

static void use_once_and_barrier(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_one);
    ck_assert_int_eq(total, 1);
    if (pthread_barrier_wait(&barrier) != 0)
        total++;
    pthread_barrier_wait(&barrier);
    ck_assert_int_eq(total, 2);
}

TEST(once_and_barrier)
{
    pthread_barrier_init(&barrier, NULL, 2);
    together(use_once_and_barrier, use_once_and_barrier);
}

static char neighbours[2];

static void use_own_memory(void)
{
    neighbours[flag++]++;
    char *block = realloc(calloc(1, 24), 48);
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(block && page != MAP_FAILED);
    block[40] = page[0] = 1;
    ck_assert_int_eq(block[23], 0);
    munmap(page, 4096);
    free(block);
}

TEST(memory_of_ones_own)
{
    together(use_own_memory, use_own_memory);
}

static pthread_key_t key;

static void add_at_thread_end(void *value)
{
    (void)value;
    add_with_mutex();
}

static int set_key_and_exit(void *value)
{
    pthread_setspecific(key, value);
    thrd_exit(5);
}

TEST(key_destructors_are_part_of_their_thread)
{
    pthread_key_create(&key, add_at_thread_end);
    thrd_t thread;
    int result;
    ck_assert_int_eq(thrd_create(&thread, set_key_and_exit, &key), thrd_success);
    add_with_mutex();
    ck_assert_int_eq(thrd_join(thread, &result), thrd_success);
    ck_assert_int_eq(result, 5);
    ck_assert_int_eq(total, 4);
}

static ucontext_t fiber, host;

static void fiber_main(void)
{
    volatile int on_its_stack[1] = {0};
    for (;; swapcontext(&fiber, &host))
        total = ++on_its_stack[0];
}

static void resume_twice(void)
{
    for (int i = 0; i < 2; i++) {
        lock_by_futex();
        swapcontext(&host, &fiber);
        unlock_by_futex();
    }
}

TEST(fiber_moves_between_threads)
{
    static char stack[32768];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, fiber_main, 0);
    together(resume_twice, resume_twice);
    ck_assert_int_eq(total, 4);
}
