/* Echoes length-framed messages with a state machine: where a fiber has a place in its code, this
 * has a state and a count. */
#include "callbacks.h"

struct connection {
    struct watch watch;
    enum { LENGTH, BODY, REPLY } state;
    size_t done; /* bytes of `frame` received, or in REPLY sent */
    unsigned char frame[2 + 65535];
};

static void step(struct watch *watch)
{
    struct connection *c = (struct connection *)watch;
    size_t goal = c->state == LENGTH ? 2 : 2 + (c->frame[0] << 8 | c->frame[1]);
    ssize_t moved = c->state == REPLY
                        ? send(watch->fd, c->frame + c->done, goal - c->done, MSG_NOSIGNAL)
                        : recv(watch->fd, c->frame + c->done, goal - c->done, 0);
    if (moved > 0 && (c->done += moved) == goal) {
        if (c->state == LENGTH && (c->frame[0] || c->frame[1])) {
            c->state = BODY;
        } else {
            c->state = c->state == REPLY ? LENGTH : REPLY;
            c->done = 0;
            when(watch, c->state == REPLY ? EPOLLOUT : EPOLLIN, step);
        }
    }
    close_if_over(watch, moved);
}

static void on_connection(struct watch *listener)
{
    accept_with(listener, sizeof(struct connection), step);
}

int main(int argc, char **argv)
{
    run_loop(argc, argv, on_connection);
}
