/* Step 4.3: an unmodified shared library, libclient.c.
 *
 * These tests have one worker. If a call blocks its thread, the test ends at its time limit. */
#include "client.h"

#include <before_main.h>
#include <connections.h>
#include <dlfcn.h>

static int ends[2];

static const struct client *client;

static void load_client(void)
{
    void *library = dlopen(beside_the_tests("libclient.so"), RTLD_NOW);
    expect(library, "cannot load the client library: %s", dlerror());
    client = dlsym(library, "client");
}

static void send_hello(void *arg)
{
    (void)arg;
    put_text(ends[1], "hello");
}

/* The library calls __read_chk and __poll_chk, with sizes up to that of its buffer.
 * Expected: They wait as read and poll do, and use the size and the timeout that were given. */
FIBER_TEST(checked_calls_wait_too, 1)
{
    char text[17] = "";
    load_client();
    socket_pair(ends);
    weft_detach(spawn(send_hello, NULL));
    expect_result(client->read(ends[0], text, 2), 2);
    expect_result(client->read(ends[0], text + 2, 16), 3);
    expect_text("what __read_chk gave", text, "hello");

    double start = clock_ms();
    expect_result(client->poll(ends[0], 1, 5), 0);
    expect_not_early("__poll_chk", start, 5 * WEFT_MS);
    weft_detach(spawn(send_hello, NULL));
    expect_result(client->poll(ends[0], 2, -1), 1);
}

static int overflowing;

static void overflow(void)
{
    char text[32];
    if (overflowing == 0)
        client->read(ends[0], text, 17);

    else
        client->poll(ends[0], 3, 0);
    _exit(0);
}

static void overflow_on_a_fiber(void)
{
    run_on_fibers(1, overflow);
}

/* The library gives each checked call a size that is one too large for its buffer, on a fiber and
 * outside one.
 * Expected: The program prints a message and aborts. */
TEST(checked_calls_still_check)
{
    static const char *const mistakes[] = {"__read_chk of 17 bytes into 16",

                                           "__poll_chk of 3 entries in room for 2"};
    setenv("LIBC_FATAL_STDERR_", "1", 1); /* older glibc prints on the terminal otherwise */
    load_client();
    socket_pair(ends);
    put_text(ends[1], "x");
    for (overflowing = 0; overflowing < COUNT(mistakes); overflowing++) {
        expect_stop(mistakes[overflowing], overflow_on_a_fiber);
        expect_stop(mistakes[overflowing], overflow);
    }
}

/* The library's calls are used outside a fiber.
 * Expected: They work as libc's own do. */
TEST(library_works_outside_fibers)
{
    char text[17] = "";
    load_client();
    socket_pair(ends);
    send_hello(NULL);
    expect_result(client->poll(ends[0], 1, -1), 1);

    expect_result(client->read(ends[0], text, 2), 2);
    expect_result(client->read(ends[0], text + 2, 16), 3);
    expect_text("what the calls gave", text, "hello");
}

enum { CLIENTS = 30 };
static int port;

static void ask_server(void *arg)
{
    char name[16], value[CLIENT_VALUE_SIZE + 1] = "", expected[32];
    snprintf(name, sizeof name, "k%03d", AS_NUMBER(arg));
    snprintf(expected, sizeof expected, "%s%s", name, name);
    expect_result(client->ask(port, AS_NUMBER(arg) % CLIENT_STYLES, name, value), 0);
    expect_text("the value that the library returned", value, expected);
}

/* 30 fibers on one worker ask a server through the library. The server answers only when all 30
 * questions have come, and in two pieces.
 * Expected: The waits overlap, so each fiber gets its answer. */
FIBER_TEST(library_overlaps_its_waits, 1)
{
    weft_fiber *fibers[CLIENTS];
    weft_io accepted[CLIENTS], listener = adopt(tcp_listen(&port));
    char names[CLIENTS][CLIENT_NAME_SIZE];
    load_client();
    for (int i = 0; i < CLIENTS; i++)
        fibers[i] = spawn(ask_server, AS_ARG(i));
    for (int i = 0; i < CLIENTS; i++) {
        accepted[i] = weft_accept(listener, NULL, NULL);
        expect_result(weft_read(accepted[i], names[i], CLIENT_NAME_SIZE), CLIENT_NAME_SIZE);
    }
    for (int piece = 0; piece < 2; piece++) {
        weft_sleep(WEFT_MS);
        for (int i = CLIENTS - 1; i >= 0; i--)
            expect_result(weft_write(accepted[i], names[i], CLIENT_NAME_SIZE), CLIENT_NAME_SIZE);
    }
    join_all(fibers, CLIENTS);
}
