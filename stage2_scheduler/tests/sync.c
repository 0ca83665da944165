/* Condition variables, read-write locks, semaphores and wait groups. */
#include <fibers.h>
#include <pthread.h>
#include <weft/scope.h>
#include <weft/sync.h>

static weft_mutex *mutex;
static weft_cond *cond;

/* Marks in lower case on success, and '!' when cancelled. */
static void mark_result(int result, const char *mark)
{
    if (result < 0)
        ck_assert_int_eq(errno, ECANCELED);
    mark_step(*(result < 0 ? "!" : mark));
}

static void wait_for_signal(void *mark)
{
    weft_mutex_lock(mutex);
    mark_result(weft_cond_wait(cond, mutex), mark);
    weft_mutex_unlock(mutex); /* stops the program unless the wait locked it again */
}

FIBER_TEST(signal_passes_over_a_cancelled_waiter_and_broadcast_wakes_the_rest, 1)
{
    weft_fiber *fibers[4];
    mutex = weft_mutex_create();
    cond = weft_cond_create();
    weft_cond_signal(cond); /* not kept */
    for (int i = 0; i < 4; i++)
        fibers[i] = spawn(wait_for_signal, &"abcd"[i]);
    weft_yield();
    weft_cancel(fibers[0]);
    weft_cond_signal(cond);
    weft_yield();
    ck_assert_str_eq(marked_steps(), "!b");

    weft_cond_broadcast(cond);
    weft_cond_destroy(cond); /* the woken do not touch it again */
    for (int i = 0; i < 4; i++)
        join(fibers[i]);
    ck_assert_str_eq(marked_steps(), "!bcd");
    weft_mutex_destroy(mutex);
}

static int turn;

static void take_turns(void *parity)
{
    weft_mutex_lock(mutex);
    for (int i = 0; i < 500; i++) {
        while (turn % 2 != *(int *)parity)
            ck_assert_int_eq(weft_cond_wait(cond, mutex), 0);
        turn++;
        weft_cond_signal(cond);
    }
    weft_mutex_unlock(mutex);
}

FIBER_TEST(no_signal_is_lost_between_workers, 2)
{
    mutex = weft_mutex_create();
    cond = weft_cond_create();
    weft_fiber *other = spawn_on(1, take_turns, &(int){1});
    take_turns(&(int){0});
    join(other);
    ck_assert_int_eq(turn, 1000);
    weft_cond_destroy(cond);
    weft_mutex_destroy(mutex);
}

static weft_rwlock *rwlock;

/* A capital is a writer. It marks on the way in and on the way out. */
static void visit(void *arg)
{
    const char *mark = arg;
    int result = *mark < 'a' ? weft_rwlock_write_lock(rwlock) : weft_rwlock_read_lock(rwlock);
    mark_result(result, mark);
    if (result == 0) {
        weft_yield();
        mark_step(*mark);
        weft_rwlock_unlock(rwlock);
    }
}

FIBER_TEST(readers_share_and_a_writer_holds_back_later_ones, 1)
{
    weft_fiber *fibers[6];
    rwlock = weft_rwlock_create();
    for (int i = 0; i < 6; i++)
        fibers[i] = spawn(visit, &"abWcdX"[i]);
    for (int i = 0; i < 6; i++)
        join(fibers[i]);
    ck_assert_str_eq(marked_steps(), "ababWWcdcdXX");
    weft_rwlock_destroy(rwlock);
}

FIBER_TEST(cancelled_writer_lets_in_the_readers_behind_it, 1)
{
    rwlock = weft_rwlock_create();
    ck_assert_int_eq(weft_rwlock_read_lock(rwlock), 0);
    weft_fiber *writer = spawn(visit, "W"), *reader = spawn(visit, "r");
    until_parked(reader);
    weft_cancel(writer);
    join(reader);
    join(writer);
    ck_assert_str_eq(marked_steps(), "!rr");
    weft_rwlock_unlock(rwlock);
    weft_rwlock_destroy(rwlock);
}

static weft_semaphore *semaphore;

static void take_one(void *mark)
{
    mark_result(weft_semaphore_wait(semaphore), mark);
}

FIBER_TEST(semaphore_counts_and_a_cancelled_wait_takes_nothing, 1)
{
    weft_fiber *fibers[4];
    semaphore = weft_semaphore_create(2);
    for (int i = 0; i < 4; i++)
        fibers[i] = spawn(take_one, &"abcd"[i]);
    weft_yield();
    ck_assert(!weft_semaphore_try_wait(semaphore));
    weft_cancel(fibers[2]);
    weft_semaphore_post(semaphore);
    weft_semaphore_post(semaphore);
    for (int i = 0; i < 4; i++)
        join(fibers[i]);
    ck_assert_str_eq(marked_steps(), "ab!d");
    ck_assert(weft_semaphore_try_wait(semaphore));
    ck_assert(!weft_semaphore_try_wait(semaphore));
    weft_semaphore_destroy(semaphore);
}

static void destroy_while_waited_for(void)
{
    until_parked(spawn(take_one, "a"));
    weft_semaphore_destroy(semaphore);
}

TEST(destroying_what_is_waited_for_names_the_rule)
{
    semaphore = weft_semaphore_create(0);
    assert_fiber_panics(destroy_while_waited_for, "a semaphore was destroyed while a fiber waits");
    weft_semaphore_destroy(semaphore);
}

static void *finish_work(void *waitgroup)
{
    mark_step('t');
    weft_waitgroup_done(waitgroup);
    return NULL;
}

FIBER_TEST(wait_group_waits_for_foreign_threads, 2)
{
    pthread_t threads[3];
    weft_waitgroup *waitgroup = weft_waitgroup_create();
    ck_assert_int_eq(weft_waitgroup_wait(waitgroup), 0);
    weft_waitgroup_add(waitgroup, COUNT(threads));
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, finish_work, waitgroup), 0);
    ck_assert_int_eq(weft_waitgroup_wait(waitgroup), 0);
    ck_assert_str_eq(marked_steps(), "ttt");
    weft_waitgroup_destroy(waitgroup);
    for (int i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}
