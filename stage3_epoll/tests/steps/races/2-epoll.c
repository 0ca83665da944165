/* Step 3.2: sockets and sleeps on one worker, on an exact clock. */
#include <on_time.h>

static struct connection connection;

static void *send_two_bytes(void *arg)
{
    put_text(connection.peer, "a");
    block_for_event("the fiber gets the first byte");
    put_text(connection.peer, "b");
    return arg;
}

/* Another thread sends a byte just as a fiber begins to wait for it, twice.
 * Expected: Both reads return. */
FIBER_TEST(data_against_the_start_of_a_wait, 1)
{
    connection = new_connection();
    pthread_t thread = start_thread(send_two_bytes, NULL);
    expect_read(connection.io, "a");
    report_event();
    expect_read(connection.io, "b");
    pthread_join(thread, NULL);
}

static void *send_every_hour(void *arg)
{
    for (int i = 0; i < 2; i++) {
        pass_seconds(3600);
        put_text(connection.peer, "x");
    }
    pass_seconds(2400L * 3600);
    put_text(connection.peer, "y");
    return arg;
}

static void sleep_twice(void *arg)
{
    (void)arg;
    sleep_exactly(HOUR / 2);
    sleep_exactly(HOUR);
}

/* One fiber waits for bytes that come after one hour, two hours and 100 days. Another sleeps
 * meanwhile.
 * Expected: Reads and sleeps end on time, and the worker does not wake up again and again to
 * look. */
FIBER_TEST(reads_and_sleeps_end_on_time, 1)
{
    connection = new_connection();
    weft_time start = weft_now();
    pthread_t thread = start_thread(send_every_hour, NULL);
    weft_detach(spawn(sleep_twice, NULL));
    for (int i = 1; i <= 2; i++) {
        expect_read(connection.io, "x");
        expect_on_time("a read", start + i * HOUR);
    }
    expect_read(connection.io, "y");
    pthread_join(thread, NULL);
}
