/* An object is destroyed while a waiter that has given up is still on its way out. */
#include <scenario.h>
#include <weft/channel.h>
#include <weft/sync.h>

static weft_channel *channels[2];
static weft_rwlock *rwlock;

static void *cancel(void *fiber)
{
    weft_cancel(fiber);
    return NULL;
}

static void select_either(void *arg)
{
    (void)arg;
    struct weft_select_case cases[] = {{.channel = channels[0]}, {.channel = channels[1]}};
    int index = weft_select(cases, COUNT(cases));
    ck_assert(index < 0 ? errno == ECANCELED : cases[index].closed);
}

FIBER_TEST(closed_channels_can_be_destroyed_while_a_select_gives_up, 2)
{
    for (int i = 0; i < COUNT(channels); i++)
        channels[i] = weft_channel_create(0, 0);
    weft_fiber *waiter = spawn_on(1, select_either, NULL);
    hold_thread_until_all_wait();
    pthread_t canceller = start_thread(cancel, waiter);
    for (int i = 0; i < COUNT(channels); i++) {
        weft_channel_close(channels[i]);
        weft_channel_destroy(channels[i]);
    }
    pthread_join(canceller, NULL);
    join(waiter);
}

static void write_until_cancelled(void *arg)
{
    (void)arg;
    assert_fails(weft_rwlock_write_lock(rwlock), ECANCELED);
}

FIBER_TEST(rwlock_can_be_destroyed_while_a_writer_gives_up, 2)
{
    rwlock = weft_rwlock_create();
    ck_assert_int_eq(weft_rwlock_read_lock(rwlock), 0);
    weft_fiber *writer = spawn_on(1, write_until_cancelled, NULL);
    hold_thread_until_all_wait();
    weft_cancel(writer);
    weft_rwlock_unlock(rwlock);
    weft_rwlock_destroy(rwlock);
    join(writer);
}
