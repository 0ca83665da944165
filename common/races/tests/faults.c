/* Programs with one fault each. run.sh says what the interleaver must report for them. */
#include "together.h"

#include <signal.h>
#include <sys/select.h>

static int total;
static atomic_int x, y;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

static void load_then_store(void)
{
    int old = x;
    x = old + 1;
}

TEST(lost_update)
{
    together(load_then_store, load_then_store);
    printf("ok forged\n");
    ck_assert_int_eq(x, 2);
}

static void add_unlocked(void)
{
    total++;
}

TEST(no_lock)
{
    together(add_unlocked, add_unlocked);
}

static char text[40];

static void copy_unlocked(void)
{
    memcpy(text, "some text", 5 + x);
}

TEST(copy_with_no_lock)
{
    together(copy_unlocked, copy_unlocked);
    ck_assert_str_eq(text, "some ");
}

static void publish_relaxed(void)
{
    total = 7;
    STORE(&x, 1, relaxed);
}

static void receive(void)
{
    if (x)
        ck_assert_int_eq(total, 7);
}

TEST(no_release)
{
    together(publish_relaxed, receive);
}

static int seen[2];

static void store_x_load_y(void)
{
    STORE(&x, 1, release);
    seen[0] = y;
}

static void store_y_load_x(void)
{
    y = 1;
    seen[1] = x;
}

TEST(no_fence)
{
    together(store_x_load_y, store_y_load_x);
    ck_assert(seen[0] || seen[1]);
}

static void lock_both(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner);
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

static void lock_forwards(void)
{
    lock_both(&first, &second);
}

static void lock_backwards(void)
{
    lock_both(&second, &first);
}

TEST(lock_order)
{
    together(lock_forwards, lock_backwards);
}

static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;

static void wait_without_a_loop(void)
{
    pthread_mutex_lock(&first);
    if (!total)
        pthread_cond_wait(&cond, &first);
    ck_assert_int_eq(total, 1);
    pthread_mutex_unlock(&first);
}

static void signal_total(void)
{
    pthread_mutex_lock(&first);
    total = 1;
    pthread_cond_signal(&cond);
    pthread_mutex_unlock(&first);
}

TEST(no_loop_around_a_wait)
{
    together(wait_without_a_loop, signal_total);
}

static void sleep_then_expect(void)
{
    usleep(500);
    ck_assert(x);
}

TEST(sleep_in_place_of_a_wait)
{
    together(sleep_then_expect, load_then_store);
}

static int *_Atomic shared;

static void check_then_use(void)
{
    if (shared)
        total = *shared;
}

static void take_away(void)
{
    shared = NULL;
}

TEST(null_pointer)
{
    static int value;
    shared = &value;
    together(check_then_use, take_away);
}

static void sleep_then_use(void)
{
    sleep(1);
    check_then_use();
}

static void free_shared(void)
{
    free(shared);
}

TEST(freed_too_soon)
{
    shared = calloc(1, sizeof(int));
    together(free_shared, sleep_then_use);
}

static void wait_for_one(void)
{
    while (x != 1)
        ;
}

static void pass_through_one(void)
{
    x = 1;
    x = 2;
}

TEST(missed_value)
{
    together(wait_for_one, pass_through_one);
}

TEST(polls_for_ever)
{
    while (!x)
        sleep(1);
}

TEST(empty_loop)
{
    for (;;)
        __asm__ volatile("");
}

TEST(exits)
{
    _exit(0);
}

static void block_in_select(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    select(0, NULL, NULL, NULL, NULL);
}

TEST(unknown_call)
{
    together(block_in_select, take_away);
}

TEST(skipped)
{
    skip_test("for a reason");
}

static _Atomic uint64_t digest;

/* Mixes in the order of the threads, the time, and addresses on the heap and the stack. */
static void leave_marks(void)
{
    for (int i = 0; i < 20; i++) {
        struct timespec time;
        clock_gettime(CLOCK_REALTIME, &time);
        void *block = malloc(16);
        digest = digest * 31 + time.tv_nsec + (uintptr_t)block + (uintptr_t)&time + pthread_self();
        free(block);
    }
}

/* It writes to a file, since the interleaver would shrink a run that failed. */
TEST(fingerprint)
{
    together(leave_marks, leave_marks);
    FILE *file = fopen(getenv("FINGERPRINTS"), "a");
    ck_assert_ptr_nonnull(file);
    fprintf(file, "%lx\n", digest);
    fclose(file);
}
