/* What the hooks cost: a round trip of 64 bytes between two fibers on one worker, over loopback
 * TCP, with Weft's own calls and with plain read and write. */
#include <bench.h>
#include <err.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <unistd.h>
#include <weft/fiber.h>
#include <weft/io.h>

enum { SIZE = 64 };

static int fds[2];
static weft_io handles[2];
static bool hooked;

static void move(int end, bool send)
{
    char buffer[2 * SIZE] = "";
    ssize_t moved;
    if (hooked)
        moved = send ? write(fds[end], buffer, SIZE) : read(fds[end], buffer, sizeof buffer);
    else
        moved = send ? weft_write(handles[end], buffer, SIZE)
                     : weft_read(handles[end], buffer, sizeof buffer);
    if (moved != SIZE)
        err(1, "cannot echo");
}

static void echo(void *count)
{
    for (long i = *(long *)count; i > 0; i--) {
        move(1, false);
        move(1, true);
    }
}

static void round_trips(long count)
{
    weft_fiber *server = weft_spawn(echo, &count);
    for (long i = 0; i < count; i++) {
        move(0, true);
        move(0, false);
    }
    weft_join(server);
}

static void connect_pair(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    fds[0] = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, 1) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0 ||
        connect(fds[0], (struct sockaddr *)&address, size) < 0 ||
        (fds[1] = accept(listener, NULL, NULL)) < 0)
        err(1, "cannot connect");
    close(listener);
}

static void measure(void *arg)
{
    (void)arg;
    connect_pair();
    for (int end = 0; end < 2; end++)
        handles[end] = weft_io_adopt(fds[end]);
    bench_time("echo/weft", round_trips, 5000);

    connect_pair();
    hooked = true;
    bench_time("echo/weft-hooked", round_trips, 5000);
}

int main(void)
{
    return weft_run(1, measure, NULL) < 0;
}
