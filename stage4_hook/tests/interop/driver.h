/* Drives a library that has never heard of fibers from many of them, all on one worker. */
#pragma once

#include <stdbool.h>

enum { FAILED = -1 };

struct client {
    const char *name;
    int fibers;
    void (*start)(void); /* runs first, on a fiber; may be NULL */
    void *(*open)(void); /* makes a connection, or stops the program */

    /* One blocking request. The server waits for `ms` and answers with that number, so an answer
     * shows which request it belongs to. Returns the answer, or FAILED. */
    int (*ask)(void *connection, int ms);
    void (*close)(void *connection);
    bool outlasts_deadlines; /* it waits on no socket, so a deadline does not end its request */
};

/* Checks that the waits overlap, that a deadline ends one, and that the request after that one does
 * not get its answer. Returns the exit status. */
int drive(const struct client *client);

/* Runs fn(arg) on a fiber that nobody joins. */
void start_fiber(void (*fn)(void *), void *arg);

/* Serves each connection to a loopback port with respond(fd), on a fiber. Returns the port. */
int start_server(void (*respond)(int fd));
