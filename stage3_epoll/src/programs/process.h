/* What a program must settle at its start, because it cannot know who started it. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* A signal handler that exits with the status that a shell gives to a killed program. */
static inline void exit_on_signal(int number)
{
    _exit(128 + number);
}

static inline void do_nothing_on_signal(int number)
{
    (void)number;
}

/* Gives a signal a handler, unless the program or its parent has already chosen one. */
static inline void replace_default_action(int number, void (*handler)(int))
{
    struct sigaction now;
    if (sigaction(number, NULL, &now) == 0 && now.sa_handler == SIG_DFL)
        signal(number, handler);
}

/* Call it before anything opens a descriptor. */
static inline void prepare_process(void)
{
    /* A new descriptor gets the lowest free number. If standard output is closed, a socket would
     * become descriptor 1, and whatever we print would go to a client. /dev/null is opened in the
     * wrong direction, so that a read or write still fails, as it did on the closed descriptor. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            err(1, "cannot open /dev/null in place of the closed descriptor %d", fd);

    /* The kernel drops a signal to process 1, as in a container, unless it has a handler. */
    if (getpid() == 1) {
        replace_default_action(SIGINT, exit_on_signal);
        replace_default_action(SIGTERM, exit_on_signal);
    }
}

/* The same, and what only a server needs. */
static inline void prepare_server_process(void)
{
    prepare_process();

    /* A write to a peer or a log reader that has gone must fail, and not end the server. SIG_IGN
     * would do that too, but the programs that the server starts would inherit it. */
    replace_default_action(SIGPIPE, do_nothing_on_signal);

    /* Each connection is a descriptor. The usual soft limit of 1,024 is there only for select. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}
