/* The mutex and the other locks. What they guard is plain data, so a second fiber that gets in is
 * also a data race. */
#include <scenario.h>
#include <weft/sync.h>

static weft_mutex *mutex;
static int total;

static void add_twice(void *pause)
{
    for (int i = 0; i < 2; i++) {
        weft_mutex_lock(mutex);
        int seen = total;
        if (pause)
            weft_yield();
        total = seen + 1;
        weft_mutex_unlock(mutex);
    }
}

FIBER_TEST(mutex_has_one_owner, 2)
{
    mutex = weft_mutex_create();
    weft_fiber *far = spawn_on(1, add_twice, NULL), *near = spawn(add_twice, "pause");
    add_twice(NULL);
    join(far);
    join(near);
    ck_assert_int_eq(total, 6);
    weft_mutex_destroy(mutex);
}

static void add_once(void *arg)
{
    (void)arg;
    weft_mutex_lock(mutex);
    total++;
    weft_mutex_unlock(mutex);
}

static void announce_and_add(void *arg)
{
    let_thread_go();
    add_once(arg);
}

/* The only unlock comes while the other fiber decides to wait, so no later one can mend a loss. */
FIBER_TEST(last_unlock_is_not_missed, 2)
{
    mutex = weft_mutex_create();
    for (int round = 0; round < 3; round++) {
        weft_mutex_lock(mutex);
        weft_fiber *other = spawn_on(1, announce_and_add, NULL);
        wait_holding_thread();
        if (round == 1)
            weft_cancel(other); /* a lock ignores it */
        total++;
        weft_mutex_unlock(mutex);
        join(other);
    }
    ck_assert_int_eq(total, 6);
    weft_mutex_destroy(mutex);
}

static void leave_and_free_if_last(void *users)
{
    weft_mutex_lock(mutex);
    bool last = --*(int *)users == 0;
    weft_mutex_unlock(mutex);
    if (last)
        weft_mutex_destroy(mutex);
}

FIBER_TEST(next_owner_may_destroy_the_mutex, 2)
{
    int users = 2;
    mutex = weft_mutex_create();
    weft_fiber *other = spawn_on(1, leave_and_free_if_last, &users);
    leave_and_free_if_last(&users);
    join(other);
    ck_assert_int_eq(users, 0);
}

static void wait_for_total(void *cond)
{
    weft_mutex_lock(mutex);
    while (total == 0 && weft_cond_wait(cond, mutex) == 0)
        ;
    weft_mutex_unlock(mutex);
}

FIBER_TEST(signal_is_not_spent_on_a_cancelled_waiter, 2)
{
    mutex = weft_mutex_create();
    weft_cond *cond = weft_cond_create();
    weft_fiber *quitter = spawn_on(1, wait_for_total, cond);
    weft_fiber *stayer = spawn_on(1, wait_for_total, cond);
    weft_cancel(quitter);
    add_once(NULL);
    weft_cond_signal(cond);
    join(quitter);
    join(stayer);
    weft_cond_destroy(cond);
}

static void read_total(void *rwlock)
{
    ck_assert_int_eq(weft_rwlock_read_lock(rwlock), 0);
    ck_assert_int_eq(total % 2, 0);
    weft_rwlock_unlock(rwlock);
}

static void write_total(void *rwlock)
{
    if (weft_rwlock_write_lock(rwlock) < 0)
        return;
    total++;
    weft_yield();
    total++;
    weft_rwlock_unlock(rwlock);
}

FIBER_TEST(cancelled_writer_lets_the_readers_in, 2)
{
    weft_rwlock *rwlock = weft_rwlock_create();
    weft_fiber *writer = spawn_on(1, write_total, rwlock);
    weft_fiber *reader = spawn_on(1, read_total, rwlock);
    read_total(rwlock);
    weft_cancel(writer);
    write_total(rwlock);
    join(writer);
    join(reader);
    weft_rwlock_destroy(rwlock);
}

static atomic_int finished;

static void finish_part(void *waitgroup)
{
    finished++;
    weft_waitgroup_done(waitgroup);
}

FIBER_TEST(waiter_may_destroy_the_wait_group, 3)
{
    weft_waitgroup *waitgroup = weft_waitgroup_create();
    weft_waitgroup_add(waitgroup, 2);
    weft_detach(spawn_on(1, finish_part, waitgroup));
    weft_detach(spawn_on(2, finish_part, waitgroup));
    ck_assert_int_eq(weft_waitgroup_wait(waitgroup), 0);
    ck_assert_int_eq(finished, 2);
    weft_waitgroup_destroy(waitgroup);
}
