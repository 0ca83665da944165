/* Checks stage 3 without the test library, so that it can run under an emulator: clients and an
 * echo server on two workers, then a read that times out. Exits with 0 if all is well. */
#include <errno.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <weft/deadline.h>
#include <weft/io.h>

enum { CLIENTS = 50, ROUNDS = 100 };

static struct sockaddr_in address = {.sin_family = AF_INET};
static weft_io listener;
static atomic_int echoes, timeouts;

static void serve_one(void *arg)
{
    (void)arg;
    weft_io peer = weft_accept(listener, NULL, NULL);
    char buffer[64];
    for (ssize_t got; (got = weft_read(peer, buffer, sizeof buffer)) > 0;)
        weft_write(peer, buffer, got);
    weft_close(peer);
}

static void client(void *arg)
{
    (void)arg;
    weft_io server = weft_socket(AF_INET, SOCK_STREAM, 0);
    weft_connect(server, (struct sockaddr *)&address, sizeof address);
    char reply;
    for (char round = 0; round < ROUNDS; round++)
        if (weft_write(server, &round, 1) == 1 && weft_read(server, &reply, 1) == 1)
            echoes += reply == round;

    weft_time deadline = weft_after(5 * WEFT_MS);
    weft_scope scope = weft_deadline(deadline);
    timeouts += weft_read(server, &reply, 1) < 0 && errno == ETIMEDOUT && weft_now() >= deadline;
    weft_scope_end(scope);
    weft_close(server);
}

static void start(void *arg)
{
    (void)arg;
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = weft_socket(AF_INET, SOCK_STREAM, 0);
    int fd = weft_io_fd(listener);
    if (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, CLIENTS) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
        perror("cannot listen");
        return;
    }
    struct weft_fiber_options detached = {.detached = true};
    for (int i = 0; i < CLIENTS; i++) {
        weft_spawn_with(serve_one, NULL, &detached);
        weft_spawn_with(client, NULL, &detached);
    }
}

int main(void)
{
    int failed = weft_run(2, start, NULL);
    weft_close(listener);
    printf("%d of %d echoes, %d of %d timeouts\n", echoes, CLIENTS * ROUNDS, timeouts, CLIENTS);
    return failed || echoes != CLIENTS * ROUNDS || timeouts != CLIENTS;
}
