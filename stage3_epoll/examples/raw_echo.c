/* An echo server in callbacks. What a fiber keeps on its stack must be kept in a struct. */
#include "callbacks.h"

struct connection {
    struct watch watch;
    size_t size, sent;
    char buffer[4096];
};

static void on_readable(struct watch *watch);

static void on_writable(struct watch *watch)
{
    struct connection *c = (struct connection *)watch;
    ssize_t sent = send(watch->fd, c->buffer + c->sent, c->size - c->sent, MSG_NOSIGNAL);
    if (sent > 0 && (c->sent += sent) == c->size)
        when(watch, EPOLLIN, on_readable);
    close_if_over(watch, sent);
}

static void on_readable(struct watch *watch)
{
    struct connection *c = (struct connection *)watch;
    ssize_t got = recv(watch->fd, c->buffer, sizeof c->buffer, 0);
    if (got > 0) {
        c->size = got;
        c->sent = 0;
        when(watch, EPOLLOUT, on_writable);
    }
    close_if_over(watch, got);
}

static void on_connection(struct watch *listener)
{
    accept_with(listener, sizeof(struct connection), on_readable);
}

int main(int argc, char **argv)
{
    run_loop(argc, argv, on_connection);
}
