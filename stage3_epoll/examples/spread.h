/* What the five servers that spread work over threads share. A request is one byte: how many
 * microseconds to compute. The reply is the same byte. */
#pragma once

#include "listen.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 2 };

static inline int64_t cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline void compute(int microseconds)
{
    if (microseconds > 0)
        for (int64_t end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
            continue;
}

/* Serves one request, or closes the connection and returns false. A client that leaves its replies
 * unread is dropped, since waiting for it would hold up the thread. */
static inline bool serve_request(int fd)
{
    unsigned char request;
    if (recv(fd, &request, 1, 0) == 1) {
        compute(request);
        if (send(fd, &request, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1)
            return true;
    }
    close(fd);
    return false;
}

static inline int accept_next(int listener)
{
    int fd = accept(listener, NULL, NULL);
    if (fd < 0)
        err(1, "accept");
    return fd;
}

static inline void watch(int poller, int operation, int fd, unsigned events)
{
    if (epoll_ctl(poller, operation, fd, &(struct epoll_event){events, {.fd = fd}}) < 0)
        err(1, "epoll_ctl");
}

static inline int next_ready(int poller)
{
    struct epoll_event event;
    while (epoll_wait(poller, &event, 1, -1) != 1)
        continue;
    return event.data.fd;
}

static inline void start_thread(void *(*fn)(void *), int fd)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, fn, (void *)(intptr_t)fd) != 0)
        errx(1, "cannot start a thread");
    pthread_detach(thread);
}
