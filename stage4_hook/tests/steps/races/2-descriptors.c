/* Step 4.2: the hooked calls on an exact clock, and on two workers. */
#include <on_time.h>
#include <poll.h>

static int ends[2];

static void disturb(void *poller)
{
    for (int i = 0; i < 3; i++) {
        weft_sleep(2 * WEFT_SECOND);
        weft_wake(poller);
        put_text(ends[1], "x");
    }
}

/* A fiber polls for room to write, with timeouts of 10 s and of an hour. Meanwhile data arrives,
 * and the fiber gets wakes.
 * Expected: poll returns 0, on time. */
FIBER_TEST(poll_ends_on_time, 1)
{
    socket_pair(ends);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
    fill_socket(ends[0]);
    weft_fiber *other = spawn(disturb, weft_self());
    for (int timeout = 10000; timeout <= 3600000; timeout *= 360) {
        weft_time start = weft_now();
        expect_result(poll(&(struct pollfd){ends[0], POLLOUT, 0}, 1, timeout), 0);
        expect_on_time("poll", start + timeout * WEFT_MS);
    }
    join(other);
}

static atomic_int bytes_read;

static void try_to_read(void *arg)
{
    weft_scope scope = weft_timeout(10 * WEFT_SECOND);
    bytes_read += read(ends[0], &arg, 1) == 1;
    weft_scope_end(scope);
}

/* Fibers of two workers call read on one blocking socket, and only one byte comes.
 * Expected: One gets it. The other does not block its worker, so its deadline ends the call. */
FIBER_TEST(two_workers_read_one_byte, 2)
{
    socket_pair(ends);
    weft_fiber *a = spawn(try_to_read, NULL), *b = spawn(try_to_read, NULL);
    put_text(ends[1], "x");
    join(a);
    join(b);
    expect_equal("reads that got a byte", bytes_read, 1);
}
