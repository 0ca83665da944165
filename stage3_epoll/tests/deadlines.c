#include <handles.h>
#include <weft/channel.h>
#include <weft/group.h>
#include <weft/sync.h>

/* Asserts that `call` times out after exactly one second. */
#define assert_times_out(call)                                                                     \
    do {                                                                                           \
        weft_time end = weft_after(WEFT_SECOND);                                                   \
        weft_scope limit = weft_deadline(end);                                                     \
        assert_fails(call, ETIMEDOUT);                                                             \
        weft_scope_end(limit);                                                                     \
        ck_assert_int_eq(weft_now(), end);                                                         \
    } while (0)

FAKE_CLOCK_TEST(the_earlier_of_nested_deadlines_holds)
{
    weft_scope outer = weft_timeout(5 * WEFT_SECOND);
    assert_times_out(weft_park());
    weft_scope inner = weft_timeout(60 * WEFT_SECOND);
    assert_fails(weft_sleep(30 * WEFT_SECOND), ETIMEDOUT);
    ck_assert_int_eq(fake_clock_elapsed(), 5 * WEFT_SECOND);
    weft_scope_end(inner);
    weft_scope_end(outer);
    ck_assert_int_eq(weft_current_deadline(), WEFT_FOREVER);
}

FAKE_CLOCK_TEST(a_passed_deadline_fails_a_read_and_keeps_the_data)
{
    struct wire wire = unix_wire();
    char byte;
    assert_times_out(weft_read(wire.io, &byte, 1));
    send_text(wire.peer, "x");
    weft_scope scope = weft_timeout(0);
    assert_fails(weft_read(wire.io, &byte, 1), ETIMEDOUT);
    weft_scope_end(scope);
    expect_text(wire.io, "x");
    fill_socket(wire.io);
    assert_times_out(weft_write(wire.io, "x", 1));
}

static void sleep_seconds(void *arg)
{
    ck_assert_int_eq(weft_sleep(*(int *)arg * WEFT_SECOND), 0);
}

FAKE_CLOCK_TEST(a_deadline_that_was_met_does_not_end_a_later_wait)
{
    weft_scope scope = weft_timeout(2 * WEFT_SECOND);
    join(spawn(sleep_seconds, &(int){1}));
    weft_scope_end(scope);
    weft_fiber *slow = spawn(sleep_seconds, &(int){5});
    assert_times_out(weft_join(slow));
    join(slow);
    ck_assert_int_eq(fake_clock_elapsed(), 6 * WEFT_SECOND);
}

FAKE_CLOCK_TEST(deadlines_end_waits_on_channels)
{
    weft_channel *channel = weft_channel_create(0, 0);
    assert_times_out(weft_channel_send(channel, NULL));
    assert_times_out(weft_channel_receive(channel, NULL));
    assert_times_out(weft_select(&(struct weft_select_case){.channel = channel}, 1));
    assert_fails(weft_channel_try_send(channel, NULL), EAGAIN);
    weft_channel_destroy(channel);
}

FAKE_CLOCK_TEST(deadlines_end_waits_on_conditions_and_counters)
{
    weft_mutex *mutex = weft_mutex_create();
    weft_cond *cond = weft_cond_create();
    weft_mutex_lock(mutex);
    assert_times_out(weft_cond_wait(cond, mutex));
    weft_mutex_unlock(mutex);
    weft_cond_destroy(cond);
    weft_mutex_destroy(mutex);

    weft_semaphore *semaphore = weft_semaphore_create(0);
    assert_times_out(weft_semaphore_wait(semaphore));
    weft_semaphore_post(semaphore);
    ck_assert(weft_semaphore_try_wait(semaphore));
    weft_semaphore_destroy(semaphore);

    weft_waitgroup *waitgroup = weft_waitgroup_create();
    weft_waitgroup_add(waitgroup, 1);
    assert_times_out(weft_waitgroup_wait(waitgroup));
    weft_waitgroup_done(waitgroup);
    weft_waitgroup_destroy(waitgroup);
}

static void impatient_writer(void *lock)
{
    assert_times_out(weft_rwlock_write_lock(lock));
}

static void patient_reader(void *lock)
{
    ck_assert_int_eq(weft_rwlock_read_lock(lock), 0);
    ck_assert_int_eq(fake_clock_elapsed(), WEFT_SECOND);
    weft_rwlock_unlock(lock);
}

FAKE_CLOCK_TEST(a_writer_that_times_out_lets_readers_in)
{
    weft_rwlock *lock = weft_rwlock_create();
    weft_rwlock_read_lock(lock);
    weft_fiber *writer = spawn(impatient_writer, lock);
    until_parked(writer);
    join(spawn(patient_reader, lock));
    join(writer);
    weft_rwlock_unlock(lock);
    weft_rwlock_destroy(lock);
}

static void child(void *arg)
{
    (void)arg;
    assert_fails(weft_park(), ETIMEDOUT);
    weft_scope shield = weft_shield();
    ck_assert_int_eq(weft_sleep(WEFT_SECOND), 0);
    assert_times_out(weft_park());
    weft_scope_end(shield);
    assert_fails(weft_check(), ETIMEDOUT);
}

FAKE_CLOCK_TEST(a_group_passes_on_its_deadline_and_waits_for_shielded_clean_up)
{
    weft_scope scope = weft_timeout(WEFT_SECOND);
    weft_group *group = weft_group_open();
    for (int i = 0; i < 3; i++)
        weft_group_spawn(group, child, NULL, NULL);
    assert_fails(weft_group_close(group), ETIMEDOUT);
    weft_scope_end(scope);
    ck_assert_int_eq(fake_clock_elapsed(), 3 * WEFT_SECOND);
}
