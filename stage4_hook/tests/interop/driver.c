#include "driver.h"

#include <err.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/deadline.h>
#include <weft/hooks.h>

enum { WAIT_MS = 500, DEADLINE_MS = 200, SLOW_MS = 2000, NEXT_MS = 50 };

static const struct client *client;
static int connected, waiting, most_waiting, answered;

void start_fiber(void (*fn)(void *), void *arg)
{
    if (!weft_spawn_with(fn, arg, &(struct weft_fiber_options){.detached = true}))
        err(1, "weft_spawn");
}

static void (*responder)(int fd);

static void respond_and_close(void *fd)
{
    responder((int)(intptr_t)fd);
    close((int)(intptr_t)fd);
}

static void serve(void *listener)
{
    for (intptr_t fd; (fd = accept((int)(intptr_t)listener, NULL, NULL)) >= 0;)
        start_fiber(respond_and_close, (void *)fd);
    err(1, "accept");
}

int start_server(void (*respond)(int fd))
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        err(1, "cannot listen");
    responder = respond;
    start_fiber(serve, (void *)(intptr_t)listener);
    return ntohs(address.sin_port);
}

static int ms_since(weft_time began)
{
    return (int)((weft_now() - began) / WEFT_MS);
}

static void ask_once(void *unused)
{
    (void)unused;
    void *connection = client->open();
    for (connected++; connected < client->fibers;)
        weft_sleep(WEFT_MS);

    if (++waiting > most_waiting)
        most_waiting = waiting;
    weft_time began = weft_now();
    if (client->ask(connection, WAIT_MS) != WAIT_MS || ms_since(began) < WAIT_MS - 10)
        errx(1, "%s: a request failed, or did not wait", client->name);
    waiting--;
    client->close(connection);
    answered++;
}

static void check_overlap(void)
{
    weft_time began = weft_now();
    for (int i = 0; i < client->fibers; i++)
        start_fiber(ask_once, NULL);
    while (answered < client->fibers)
        weft_sleep(WEFT_MS);
    int took = ms_since(began);
    printf("%-12s %3d waits of %d ms, %3d at once, in %4d ms; ", client->name, client->fibers,
           WAIT_MS, most_waiting, took);
    if (most_waiting < client->fibers / 2 || took > client->fibers * WAIT_MS / 2)
        errx(1, "%s: the waits did not overlap", client->name);
}

static void check_deadline(void)
{
    void *connection = client->open();
    weft_time began = weft_now();
    weft_scope scope = weft_library_timeout(DEADLINE_MS * WEFT_MS);
    int answer = client->ask(connection, SLOW_MS);
    weft_scope_end(scope);
    int took = ms_since(began), next = client->ask(connection, NEXT_MS);
    printf("with a deadline of %d ms, one %s after %d; the next %s\n", DEADLINE_MS,
           answer == FAILED ? "failed" : "was answered", took,
           next == FAILED ? "failed" : "was answered");
    if (answer != (client->outlasts_deadlines ? SLOW_MS : FAILED) || took < DEADLINE_MS)
        errx(1, "%s: under the deadline, the answer was %d", client->name, answer);
    if (next != FAILED && next != NEXT_MS)
        errx(1, "%s: the next request got the answer %d", client->name, next);
    client->close(connection);

    connection = client->open();
    if (client->ask(connection, NEXT_MS) != NEXT_MS)
        errx(1, "%s: a new connection did not work", client->name);
    client->close(connection);
}

static void check_all(void *unused)
{
    (void)unused;
    if (client->start)
        client->start();
    check_overlap();
    check_deadline();
    exit(0); /* a server's fibers may still be waiting */
}

int drive(const struct client *chosen)
{
    client = chosen;
    signal(SIGPIPE, SIG_IGN);
    weft_run(1, check_all, NULL);
    err(1, "weft_run");
}
