#include "driver.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/deadline.h>

enum { WAIT_MS = 500, DEADLINE_MS = 200, ENDLESS_MS = 30000 };

static const struct client *client;
static int connected, waiting, most_waiting, answered;

void start_fiber(void (*fn)(void *), void *arg)
{
    if (!weft_spawn_with(fn, arg, &(struct weft_fiber_options){.detached = true}))
        err(1, "weft_spawn");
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
    if (!client->ask(connection, WAIT_MS) || ms_since(began) < WAIT_MS - 10)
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
    printf("%-8s %3d waits of %d ms, %3d at once, in %4d ms; ", client->name, client->fibers,
           WAIT_MS, most_waiting, took);
    if (most_waiting < client->fibers / 2 || took > client->fibers * WAIT_MS / 2)
        errx(1, "%s: the waits did not overlap", client->name);
}

static void check_deadline(void)
{
    void *connection = client->open();
    weft_time began = weft_now();
    weft_scope scope = weft_timeout(DEADLINE_MS * WEFT_MS);
    bool succeeded = client->ask(connection, ENDLESS_MS);
    weft_scope_end(scope);
    int took = ms_since(began);
    printf("a deadline of %d ms ended one after %d\n", DEADLINE_MS, took);
    if (succeeded || took < DEADLINE_MS || took > ENDLESS_MS / 2)
        errx(1, "%s: the deadline did not end the request", client->name);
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
