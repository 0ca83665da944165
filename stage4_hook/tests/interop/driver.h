/* Drives a library that has never heard of fibers from many of them, all on one worker. */
#pragma once

#include <stdbool.h>

struct client {
    const char *name;
    int fibers;
    void (*start)(void);                   /* runs first, on a fiber; may be NULL */
    void *(*open)(void);                   /* makes a connection, or stops the program */
    bool (*ask)(void *connection, int ms); /* one blocking request, answered after `ms` */
    void (*close)(void *connection);
};

/* Checks that the waits overlap, and that a deadline ends one. Returns the exit status. */
int drive(const struct client *client);

/* Runs fn(arg) on a fiber that nobody joins. */
void start_fiber(void (*fn)(void *), void *arg);
