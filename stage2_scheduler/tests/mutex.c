#include <fibers.h>
#include <weft/internal/clock.h>
#include <weft/scope.h>
#include <weft/sync.h>

static weft_mutex *mutex;

static void mark_under_lock(void *mark)
{
    weft_mutex_lock(mutex);
    mark_step(*(char *)mark);
    weft_mutex_unlock(mutex);
}

FIBER_TEST(mutex_serves_waiters_in_order_and_ignores_cancellation, 1)
{
    mutex = weft_mutex_create();
    ck_assert(weft_mutex_try_lock(mutex));
    weft_fiber *a = spawn(mark_under_lock, "a"), *b = spawn(mark_under_lock, "b");
    until_parked(b);
    weft_cancel(a);
    weft_yield();
    ck_assert_str_eq(marked_steps(), "");

    weft_mutex_unlock(mutex);
    ck_assert_msg(!weft_mutex_try_lock(mutex), "a newcomer overtook a waiter");
    mark_under_lock("c");
    ck_assert_str_eq(marked_steps(), "abc");
    join(a);
    join(b);
    weft_mutex_destroy(mutex);
}

FIBER_TEST(a_waiter_on_another_worker_parks_even_if_the_clock_stands_still, 2)
{
    mutex = weft_mutex_create();
    for (weft_time frozen = 0; frozen <= 1; frozen++) {
        clock_set_virtual(frozen);
        weft_mutex_lock(mutex);
        weft_fiber *waiter = spawn_on(1, mark_under_lock, "w");
        until_parked(waiter);
        mark_step('o');
        weft_mutex_unlock(mutex);
        join(waiter);
    }
    clock_set_virtual(0);
    ck_assert_str_eq(marked_steps(), "owow");
    weft_mutex_destroy(mutex);
}

static int counter;

static void add_slowly(void *arg)
{
    (void)arg;
    for (int i = 0; i < 100; i++) {
        weft_mutex_lock(mutex);
        int before = counter;
        weft_yield();
        counter = before + 1;
        weft_mutex_unlock(mutex);
    }
}

FIBER_TEST(mutex_excludes_across_workers, 4)
{
    weft_fiber *fibers[8];
    mutex = weft_mutex_create();
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn_on(i % 4, add_slowly, NULL);
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
    ck_assert_int_eq(counter, 800);
    weft_mutex_destroy(mutex);
}

static void unlock_unheld(void)
{
    weft_mutex_unlock(mutex);
}

static void end_holding(void)
{
    weft_mutex_lock(mutex);
}

static void lock_twice(void)
{
    end_holding();
    end_holding();
}

static void destroy_locked(void)
{
    end_holding();
    weft_mutex_destroy(mutex);
}

TEST(misuse_of_a_mutex_names_the_rule)
{
    mutex = weft_mutex_create();
    assert_fiber_panics(unlock_unheld, "only the fiber that locked a mutex may unlock it");
    assert_fiber_panics(lock_twice, "cannot lock a mutex that it holds");
    assert_fiber_panics(end_holding, "must unlock its mutexes before it ends");
    assert_fiber_panics(destroy_locked, "destroyed while it is locked");
    weft_mutex_destroy(mutex);
}
