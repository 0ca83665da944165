/* The program: it listens, and gives each connection a fiber. It uses sockets and not stage 5's
 * streams, because a stream may hold replies back while BLPOP waits, and hides its descriptor. */
#include "kv.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Closing with unread input resets the connection, and the client may then lose the last reply. */
static void close_in_stages(struct client *client)
{
    shutdown(weft_io_fd(client->io), SHUT_WR);
    weft_time end = weft_after(2 * WEFT_SECOND);
    weft_scope scope = weft_deadline(end);
    while (weft_now() < end && weft_read(client->io, client->input, sizeof client->input) > 0)
        continue;
    weft_scope_end(scope);
    weft_close(client->io);
}

static void serve(void *arg)
{
    struct client *client = arg;
    while (request_read(client)) {
        if (client->count > 0)
            command_run(client);
        request_free(client);
    }
    request_free(client);
    replies_send(client);
    close_in_stages(client);
    free(client);
}

static void accept_clients(void *listener)
{
    if (!store_open())
        err(1, "cannot open the store");
    for (;;) {
        weft_io io = weft_accept(*(weft_io *)listener, NULL, NULL);
        struct client *client = io < 0 ? NULL : calloc(1, sizeof *client);
        if (client)
            client->io = io;
        weft_fiber *fiber = client ? weft_spawn(serve, client) : NULL;
        if (fiber) {
            weft_detach(fiber);
            continue;
        }
        free(client);
        if (io >= 0)
            weft_close(io);
        weft_sleep(10 * WEFT_MS); /* until other connections free descriptors or memory */
    }
}

/* The number, or -1 if the text is none from 0 to the limit. */
static long parse_number(const char *text, long limit)
{
    char *rest;
    long number = strtol(text, &rest, 10);
    return *text < '0' || *text > '9' || *rest || number > limit ? -1 : number;
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    char *colon = argc == 2 || argc == 3 ? strchr(argv[1], ':') : NULL;
    if (colon)
        *colon = '\0';
    long port = colon ? parse_number(colon + 1, UINT16_MAX) : -1;
    long workers = argc == 3 ? parse_number(argv[2], WEFT_WORKERS_MAX) : 0;
    if (port < 0 || workers < 0 || !inet_pton(AF_INET, argv[1], &address.sin_addr))
        errx(2, "usage: kv ADDRESS [WORKERS], as in: kv 127.0.0.1:6380 2");
    address.sin_port = htons(port);

    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    weft_io listener = fd < 0 ? -1 : weft_io_adopt(fd);
    if (listener < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
        listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        err(1, "cannot listen on %s:%ld", argv[1], port);
    printf("listening on %s:%d\n", argv[1], ntohs(address.sin_port));
    fflush(stdout);
    weft_run((int)workers, accept_clients, &listener);
    err(1, "cannot run");
}
