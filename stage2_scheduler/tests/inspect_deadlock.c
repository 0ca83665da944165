#include <fibers.h>
#include <pthread.h>
#include <sys/stat.h>
#include <weft/sync.h>

/* TSan adds a thread, which for all that Weft knows could wake a fiber. */
static bool has_hidden_thread(void)
{
    struct stat tasks;
    return test_is_instrumented() || stat("/proc/self/task", &tasks) < 0 || tasks.st_nlink != 3;
}

TEST(stuck_run_is_reported_and_drawn)
{
    if (has_hidden_thread())
        skip_test("a thread of the tool would hide the deadlock");
    struct outcome run =
        run_command("WEFT_DEADLOCK_DOT=%s/waits.dot $TEST_BUILD/stage2/bug_stuck", test_dir());
    ck_assert_int_eq(run.status, 1);
    assert_contains(run.output, "got 3\nweft: deadlock: every fiber is parked");
    assert_contains(run.output, "\"main\": parked (join of fiber 2 \"consumer\")");
    assert_contains(run.output, "\"consumer\": parked (channel receive)");
    assert_contains(run.output, "    consume at ");
    assert_contains(run_command("cat %s/waits.dot", test_dir()).output,
                    "f1 -> f2 [label=\" join \"]");
}

static weft_mutex *mutex;
static weft_rwlock *rwlock;

static void want_rwlock(void *arg)
{
    (void)arg;
    weft_set_name("b");
    weft_mutex_lock(mutex);
    weft_rwlock_read_lock(rwlock);
}

static void want_mutex(void *arg)
{
    (void)arg;
    weft_set_name("c");
    weft_mutex_lock(mutex);
}

static void join_in_a_cycle(void *arg)
{
    weft_set_name("a");
    weft_rwlock_write_lock(rwlock);
    until_parked(spawn(want_rwlock, arg));
    weft_join(spawn(want_mutex, arg));
}

static void stay_busy(void *arg)
{
    mutex = weft_mutex_create();
    rwlock = weft_rwlock_create();
    spawn(join_in_a_cycle, arg);
    for (int i = 0; i < 100; i++)
        weft_yield();
    _exit(5);
}

static void run_cycle(void)
{
    weft_run(1, stay_busy, NULL);
}

TEST(cycle_is_reported_while_other_fibers_run)
{
    struct outcome run = run_function(run_cycle);
    ck_assert_int_eq(run.status, 5);
    assert_contains(run.output, "wait for each other in a cycle");
    assert_contains(run.output, "\"a\": parked (join of fiber 4 \"c\")");
    assert_contains(run.output, "\"b\": parked (read lock 0x");
    assert_contains(run.output, " held by fiber 2 \"a\")");
    assert_contains(run.output, " held by fiber 3 \"b\")");
    ck_assert_ptr_null(strstr(run.output, "\"main\""));
}

static weft_mutex *locks[3];

static void lock_in_order(void *arg)
{
    for (int round = 0; round < 300; round++) {
        int first = (round + (int)(intptr_t)arg) % COUNT(locks);
        for (int i = first; i < COUNT(locks); i++) {
            weft_mutex_lock(locks[i]);
            weft_yield();
        }
        for (int i = first; i < COUNT(locks); i++)
            weft_mutex_unlock(locks[i]);
    }
}

static void contend(void)
{
    weft_fiber *fibers[6];
    for (int i = 0; i < COUNT(locks); i++)
        locks[i] = weft_mutex_create();
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn_on(i % 3, lock_in_order, (void *)(intptr_t)i);
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
}

static void run_contention(void)
{
    run_on_fibers(3, contend);
}

TEST(locks_taken_in_order_raise_no_alarm)
{
    struct outcome run = run_function(run_contention);
    ck_assert_str_eq(run.output, "");
    ck_assert_int_eq(run.status, 0);
}

static void *wake_later(void *fiber)
{
    usleep(400000); /* long enough for the monitor to look */
    if (fiber)
        weft_wake(fiber);
    return NULL;
}

FIBER_TEST(foreign_thread_may_still_wake_a_fiber, 2)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, wake_later, weft_self()), 0);
    ck_assert_int_eq(weft_park(), 0);
    pthread_join(thread, NULL);
}

static void wait_for_forgetful_thread(void *arg)
{
    pthread_t thread;
    pthread_create(&thread, NULL, wake_later, arg);
    weft_park();
}

static void run_forgotten(void)
{
    weft_run(2, wait_for_forgetful_thread, NULL);
}

TEST(run_is_stuck_once_the_foreign_thread_has_gone)
{
    if (has_hidden_thread())
        skip_test("a thread of the tool would hide the deadlock");
    struct outcome run = run_function(run_forgotten);
    ck_assert_int_eq(run.status, 1);
    assert_contains(run.output, "\"main\": parked (wake)");
}
