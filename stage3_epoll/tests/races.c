/* Seeded races of a wake against a deadline, a cancel and a close. A wait that never ends hangs the
 * test. One that ends twice cuts short the shielded sleep that follows it. */
#include <handles.h>
#include <weft/channel.h>

enum { LANES = 8 };
enum kind { HANDLE, BARE_WAIT, CHANNEL, CALLBACK, KINDS };

struct race {
    enum kind kind;
    struct wire wire;
    weft_channel *channel;
    weft_fiber *waiter;
    weft_time delays[4];
    bool sent, received;
};

static void pass_on(void *channel, int error)
{
    ck_assert(error == 0 || error == ETIMEDOUT || error == EBADF);
    ck_assert_int_eq(weft_channel_try_send(channel, NULL), 0);
}

static long wait_once(struct race *race)
{
    char byte;
    if (race->kind == HANDLE)
        return weft_read(race->wire.io, &byte, 1);
    if (race->kind == BARE_WAIT)
        return weft_wait_fd(race->wire.peer, POLLIN);
    if (race->kind == CHANNEL)
        return weft_channel_receive(race->channel, NULL);
    race->sent = weft_when_ready(race->wire.io, POLLIN, weft_current_deadline(), pass_on,
                                 race->channel) == 0;
    weft_scope shield = weft_shield();
    long result = race->sent ? weft_channel_receive(race->channel, NULL) : -1;
    weft_scope_end(shield);
    return result;
}

/* Never inlined, because the fiber may have changed threads. */
__attribute__((noinline)) static bool lost_a_race(void)
{
    return errno == ETIMEDOUT || errno == ECANCELED || errno == EBADF || errno == EPIPE;
}

static void waiter(void *arg)
{
    struct race *race = arg;
    weft_scope scope = weft_timeout(race->delays[0]);
    race->received = wait_once(race) >= 0;
    ck_assert(race->received || lost_a_race());
    weft_scope_end(scope);

    scope = weft_shield();
    weft_time end = weft_after(200 * WEFT_US);
    ck_assert_int_eq(weft_sleep_until(end), 0);
    ck_assert_int_ge(weft_now(), end);
    weft_scope_end(scope);
}

static void waker(void *arg)
{
    struct race *race = arg;
    weft_sleep(race->delays[1]);
    if (race->kind == CHANNEL)
        race->sent = weft_channel_try_send(race->channel, NULL) == 0;
    else if (race->kind == BARE_WAIT)
        weft_write(race->wire.io, "x", 1);
    else
        send(race->wire.peer, "x", 1, MSG_NOSIGNAL);
}

static void canceller(void *arg)
{
    struct race *race = arg;
    weft_sleep(race->delays[2]);
    weft_cancel(race->waiter);
}

static void closer(void *arg)
{
    struct race *race = arg;
    weft_sleep(race->delays[3]);
    ck_assert_int_eq(weft_close(race->wire.io), 0);
    if (race->kind == CHANNEL)
        weft_channel_close(race->channel);
}

static void run_race(enum kind kind, unsigned *seed)
{
    struct race race = {kind, unix_wire(), .channel = weft_channel_create(0, kind == CALLBACK)};
    for (int i = 0; i < COUNT(race.delays); i++)
        race.delays[i] = test_random(seed, 300) * WEFT_US;
    race.waiter = test_random(seed, 2) ? spawn(waiter, &race) : spawn_migratable(waiter, &race);
    void (*roles[])(void *) = {waker, canceller, closer};
    weft_fiber *fibers[3];
    for (int i = 0; i < 3; i++)
        fibers[i] = spawn_on((int)test_random(seed, weft_worker_count()), roles[i], &race);
    for (int i = 0; i < 3; i++)
        join(fibers[i]);
    join(race.waiter);

    if (kind == CHANNEL || kind == CALLBACK) {
        ck_assert_int_eq(race.sent, race.received);
        ck_assert_int_eq(weft_channel_try_receive(race.channel, NULL), -1);
    }
    weft_channel_destroy(race.channel);
    close(race.wire.peer);
}

static void lane(void *seed)
{
    for (int round = 0; round < (test_is_instrumented() ? 12 : 100); round++)
        run_race(round % KINDS, seed);
}

static void run_lanes(void)
{
    unsigned seeds[LANES];
    weft_fiber *lanes[LANES];
    for (int i = 0; i < LANES; i++) {
        seeds[i] = i + 1;
        lanes[i] = spawn(lane, &seeds[i]);
    }
    for (int i = 0; i < LANES; i++)
        join(lanes[i]);
}

TEST(each_wait_ends_once_on_1_worker)
{
    run_on_fibers(1, run_lanes);
}

TEST(each_wait_ends_once_on_2_workers)
{
    run_on_fibers(2, run_lanes);
}

TEST_WITH_LIMIT(each_wait_ends_once_on_8_workers, 30)
{
    run_on_fibers(8, run_lanes);
}
