/* A wait that has ended leaves nothing behind, even before its fiber has run again. */
#include <fibers.h>
#include <pthread.h>
#include <weft/channel.h>
#include <weft/group.h>
#include <weft/internal/wait.h>
#include <weft/local.h>
#include <weft/sync.h>

static weft_channel *channel;
static weft_cond *cond;
static weft_mutex *mutex;
static weft_rwlock *rwlock;
static weft_semaphore *semaphore;
static weft_waitgroup *waitgroup;

enum { RECEIVE, SELECT, CONDITION, READ_LOCK, WRITE_LOCK, SEMAPHORE, WAIT_GROUP, KINDS };

static int wait_for_condition(void)
{
    weft_mutex_lock(mutex);
    int result = weft_cond_wait(cond, mutex);
    weft_mutex_unlock(mutex);
    return result;
}

static void wait_until_cancelled(void *arg)
{
    int kind = *(int *)arg;
    struct weft_select_case cases[] = {{.channel = channel}, {.channel = channel}};
    int result = kind == RECEIVE      ? weft_channel_receive(channel, NULL)
                 : kind == SELECT     ? weft_select(cases, COUNT(cases))
                 : kind == CONDITION  ? wait_for_condition()
                 : kind == READ_LOCK  ? weft_rwlock_read_lock(rwlock)
                 : kind == WRITE_LOCK ? weft_rwlock_write_lock(rwlock)
                 : kind == SEMAPHORE  ? weft_semaphore_wait(semaphore)
                                      : weft_waitgroup_wait(waitgroup);
    ck_assert_int_eq(result, -1);
    ck_assert_int_eq(errno, ECANCELED);
}

static weft_fiber *waiters[KINDS];

static void *cancel_all(void *arg)
{
    for (int i = 0; i < KINDS; i++)
        weft_cancel(waiters[i]);
    return arg;
}

static void cancel_and_destroy(bool from_another_thread)
{
    channel = weft_channel_create(0, 0);
    cond = weft_cond_create();
    mutex = weft_mutex_create();
    rwlock = weft_rwlock_create();
    semaphore = weft_semaphore_create(0);
    waitgroup = weft_waitgroup_create();
    weft_waitgroup_add(waitgroup, 1);
    weft_rwlock_write_lock(rwlock);
    for (int kind = 0; kind < KINDS; kind++)
        until_parked(waiters[kind] = spawn(wait_until_cancelled, &kind));

    pthread_t thread;
    if (from_another_thread) {
        ck_assert_int_eq(pthread_create(&thread, NULL, cancel_all, NULL), 0);
        pthread_join(thread, NULL);
    } else {
        cancel_all(NULL);
    }

    weft_channel_destroy(channel);
    weft_cond_destroy(cond);
    weft_rwlock_unlock(rwlock);
    weft_rwlock_destroy(rwlock);
    weft_semaphore_destroy(semaphore);
    weft_waitgroup_destroy(waitgroup);
    for (int i = 0; i < KINDS; i++)
        join(waiters[i]);
    weft_mutex_destroy(mutex);
}

FIBER_TEST(objects_can_be_destroyed_as_soon_as_their_waiters_are_cancelled, 1)
{
    cancel_and_destroy(false);
    cancel_and_destroy(true);
}

static const struct wait_kind testing = {.name = "test"};

static void wait_at(void *address)
{
    int result = wait_in(address_queue(address), lock_object(address), &testing, address);
    mark_step(result == 0 ? *(char *)address : '-');
}

static int wake_at(const void *address, int count)
{
    struct wait_lock *lock = lock_object(address);
    int woken = wake_address(address, count);
    wait_unlock(lock);
    return woken;
}

/* This is what keeps n cancellations and n wakes from costing n * n steps. */
FIBER_TEST(a_waker_removes_each_claimed_waiter_that_it_passes, 1)
{
    static char address = 'a';
    for (int i = 0; i < KINDS; i++)
        until_parked(waiters[i] = spawn(wait_at, &address));
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, cancel_all, NULL), 0);
    pthread_join(thread, NULL);

    ck_assert_int_eq(wake_at(&address, 1), 0);
    ck_assert(list_is_empty(address_queue(&address)));
    for (int i = 0; i < KINDS; i++)
        join(waiters[i]);
}

FIBER_TEST(addresses_that_share_a_lock_do_not_share_wakes, 1)
{
    static char memory[1 << 14] = "a";
    char *a = memory, *b = memory + 1;
    while (wait_lock_of(b) != wait_lock_of(a))
        ck_assert_int_lt(++b - memory, sizeof memory);
    *b = 'b';
    char *addresses[] = {a, b, a, b, b};
    for (int i = 0; i < COUNT(addresses); i++)
        weft_detach(spawn(wait_at, addresses[i]));
    weft_yield();

    ck_assert_int_eq(wake_at(b, 2), 2);
    ck_assert_int_eq(wake_at(a, 5), 2);
    ck_assert_int_eq(wake_at(b, 5), 1);
    weft_yield();
    ck_assert_str_eq(marked_steps(), "bbaab");
}

FIBER_TEST(groups_can_be_closed_in_any_order, 1)
{
    weft_group *groups[5];
    for (int i = 0; i < COUNT(groups); i++)
        groups[i] = weft_group_open();
    for (int i = 0; i < COUNT(groups); i++)
        ck_assert_int_eq(weft_group_close(groups[i * 2 % COUNT(groups)]), 0);
    ck_assert(list_is_empty(&weft_self()->cleanups));
}

static void unlock_rwlock(void *arg)
{
    (void)arg;
    weft_rwlock_unlock(rwlock);
}

static void end_with_a_read_lock(void)
{
    rwlock = weft_rwlock_create();
    weft_rwlock_read_lock(rwlock);
}

static void release_anothers_read_lock(void)
{
    end_with_a_read_lock();
    join(spawn(unlock_rwlock, NULL));
}

TEST(a_read_lock_belongs_to_its_fiber)
{
    assert_fiber_panics(release_anothers_read_lock, "only a fiber that holds a read-write lock");
    run_on_fibers(1, end_with_a_read_lock); /* that alone does not stop the program */
}

static weft_rwlock *rwlocks[7];

static void hold_all_until_woken(void *step)
{
    for (int i = 0; i < COUNT(rwlocks); i++)
        ck_assert_int_eq(weft_rwlock_read_lock(rwlocks[i]), 0);
    weft_group *group = weft_group_open(); /* a cleanup of another kind */
    weft_park();
    for (int i = 0; i < COUNT(rwlocks); i++)
        weft_rwlock_unlock(rwlocks[i * *(int *)step % COUNT(rwlocks)]);
    weft_group_close(group);
    ck_assert(list_is_empty(&weft_self()->cleanups));
}

FIBER_TEST(many_fibers_release_many_read_locks_in_any_order, 1)
{
    static int steps[] = {1, 2, 3, 4, 5, 6};
    weft_fiber *readers[COUNT(steps)];
    for (int i = 0; i < COUNT(rwlocks); i++)
        rwlocks[i] = weft_rwlock_create();
    for (int i = 0; i < COUNT(readers); i++)
        until_parked(readers[i] = spawn(hold_all_until_woken, &steps[i]));
    for (int i = 0; i < COUNT(readers); i++) {
        weft_wake(readers[i * 5 % COUNT(readers)]);
        join(readers[i * 5 % COUNT(readers)]);
    }
    for (int i = 0; i < COUNT(rwlocks); i++)
        weft_rwlock_destroy(rwlocks[i]); /* it stops the program if a reader is left */
}

FIBER_TEST(open_groups_are_not_searched_for_a_local_or_a_read_lock, 1)
{
    int key = weft_local_create(NULL);
    weft_local_set(key, &key);
    rwlock = weft_rwlock_create();
    weft_rwlock_read_lock(rwlock);
    weft_group *group = weft_group_open();
    struct list *newest = weft_self()->cleanups.next, saved = *newest;
    *newest = (struct list){0}; /* a search that went past the group would crash */

    ck_assert_ptr_eq(weft_local_get(key), &key);
    weft_rwlock_unlock(rwlock);

    *newest = saved;
    weft_group_close(group);
    weft_rwlock_destroy(rwlock);
}

static void note_self_and_park(void *self)
{
    *(weft_fiber **)self = weft_self();
    weft_park();
}

/* If each of n children cancelled the group and visited the others, that would take n * n steps. */
FIBER_TEST(only_the_first_cancel_of_a_group_visits_its_children, 1)
{
    weft_fiber *child = NULL;
    weft_group *group = weft_group_open();
    weft_group_spawn(group, note_self_and_park, &child, NULL);
    weft_yield();
    weft_group_cancel(group);
    ck_assert(atomic_exchange(&child->cancelled, false));
    weft_group_cancel(group);
    ck_assert(!child->cancelled);
    ck_assert_int_eq(weft_group_close(group), 0);
}

static void receive_with_no_budget(void *arg)
{
    (void)arg;
    this_worker()->budget = 0;
    assert_fails(weft_channel_receive(channel, NULL), ECANCELED);
}

FIBER_TEST(a_call_that_is_cancelled_while_it_yields_leaves_its_object_alone, 1)
{
    channel = weft_channel_create(0, 1);
    weft_channel_try_send(channel, NULL);
    weft_fiber *receiver = spawn(receive_with_no_budget, NULL);
    weft_yield();
    weft_cancel(receiver);
    weft_channel_destroy(channel);
    join(receiver);
}
