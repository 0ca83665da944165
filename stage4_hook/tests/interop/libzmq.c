/* libzmq, which does its I/O on a thread of its own and aborts if poll fails in an unknown way. */
#include "driver.h"

#include <err.h>
#include <stdio.h>
#include <unistd.h>
#include <zmq.h>

static void *context;

static void serve(void *socket)
{
    int ms;
    while (zmq_recv(socket, &ms, sizeof ms, 0) == sizeof ms && ms > 0 && usleep(ms * 1000) == 0)
        zmq_send(socket, &ms, sizeof ms, 0);
    zmq_close(socket);
}

static void *open_pair(void)
{
    void *server = zmq_socket(context, ZMQ_PAIR), *client = zmq_socket(context, ZMQ_PAIR);
    char address[64];
    if (zmq_bind(server, "tcp://127.0.0.1:*") < 0 ||
        zmq_getsockopt(server, ZMQ_LAST_ENDPOINT, address, &(size_t){sizeof address}) < 0 ||
        zmq_connect(client, address) < 0)
        err(1, "libzmq");
    start_fiber(serve, server);
    return client;
}

static int ask(void *socket, int ms)
{
    return zmq_send(socket, &ms, sizeof ms, 0) > 0 && zmq_recv(socket, &ms, sizeof ms, 0) > 0
               ? ms
               : FAILED;
}

static void close_pair(void *socket)
{
    zmq_send(socket, &(int){0}, sizeof(int), 0);
    zmq_close(socket);
}

int main(void)
{
    context = zmq_ctx_new();
    return drive(&(struct client){"libzmq", 50, NULL, open_pair, ask, close_pair, true});
}
