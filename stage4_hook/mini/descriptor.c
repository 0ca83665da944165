/* The hooked calls on descriptors. The program may close or change a descriptor at any time without
 * telling us, so we remember nothing and ask the kernel each time: would this call block? If so,
 * the fiber waits and asks again. Then libc's own function does the work. */
#undef _FORTIFY_SOURCE /* it would make some of the names that we define into inline functions */
#include "../../stage3_epoll/mini/poller.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

/* libc's function of this name, which is the next after ours in the loader's search. We look it up
 * at its first use, because a library may call us before any constructor of ours has run. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static void *_Atomic found;                                                                \
        if (!found)                                                                                \
            found = dlsym(RTLD_NEXT, #name);                                                       \
        (typeof(&name))found;                                                                      \
    })

/* Whether the call could block a worker. One that is open in the wrong mode fails at once. */
static bool is_blocking(int fd, int wrong_mode)
{
    int flags = weft_self() && fd < DESCRIPTORS_MAX ? fcntl(fd, F_GETFL) : -1;
    return flags >= 0 && !(flags & O_NONBLOCK) && (flags & O_ACCMODE) != wrong_mode;
}

/* Makes a call once the descriptor is ready for it. The lock keeps a fiber on another worker from
 * taking the data between our look and our call, which would then block. */
#define WHEN_READY(fd, events, call)                                                               \
    ({                                                                                             \
        ssize_t result = -1;                                                                       \
        bool ready;                                                                                \
        do {                                                                                       \
            pthread_mutex_lock(&descriptors[fd].lock);                                             \
            if ((ready = REAL(poll)(&(struct pollfd){fd, events, 0}, 1, 0) > 0))                   \
                result = (call);                                                                   \
            pthread_mutex_unlock(&descriptors[fd].lock);                                           \
        } while (!ready && descriptor_wait(fd) == 0);                                              \
        result;                                                                                    \
    })

ssize_t read(int fd, void *buffer, size_t size)
{
    if (size == 0 || !is_blocking(fd, O_WRONLY))
        return REAL(read)(fd, buffer, size);
    return WHEN_READY(fd, POLLIN, REAL(read)(fd, buffer, size));
}

int accept(int fd, __SOCKADDR_ARG peer, socklen_t *size)
{
    if (!is_blocking(fd, O_WRONLY))
        return REAL(accept)(fd, peer, size);
    return WHEN_READY(fd, POLLIN, REAL(accept)(fd, peer, size));
}

/* "Ready" promises room for a part only. A socket can be told to take just that part; a pipe that
 * is ready has room for PIPE_BUF bytes. Other files never make a writer wait for long. */
ssize_t write(int fd, const void *buffer, size_t size)
{
    struct stat file;
    if (size == 0 || !is_blocking(fd, O_RDONLY) || fstat(fd, &file) < 0 ||
        !(S_ISSOCK(file.st_mode) || S_ISFIFO(file.st_mode)))
        return REAL(write)(fd, buffer, size);
    ssize_t sent = 0, done = 0;
    for (; (size_t)done < size && sent >= 0; done += MAX(sent, 0)) {
        const char *next = (const char *)buffer + done;
        sent = S_ISFIFO(file.st_mode)
                   ? WHEN_READY(fd, POLLOUT, REAL(write)(fd, next, MIN(size - done, PIPE_BUF)))
                   : WHEN_READY(fd, POLLOUT, send(fd, next, size - done, MSG_DONTWAIT));
    }
    return done > 0 ? done : -1;
}

/* connect has no MSG_DONTWAIT, so the socket is non-blocking for as long as it takes to start. */
int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    if (!is_blocking(fd, O_RDONLY))
        return REAL(connect)(fd, address, size);
    int flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    int result = REAL(connect)(fd, address, size);
    fcntl(fd, F_SETFL, flags);
    if (result < 0 && errno == EAGAIN) /* a Unix socket's backlog is full: no event will tell us */
        return weft_sleep(WEFT_MS) < 0 ? -1 : connect(fd, address, size);
    if (result == 0 || errno != EINPROGRESS)
        return result;
    return WHEN_READY(fd, POLLOUT, REAL(connect)(fd, address, size));
}

/* A fiber waits for one descriptor. But an epoll is a descriptor too, and it is readable when any
 * descriptor in it is ready. */
static int wait_for_any(const struct pollfd *fds, nfds_t count)
{
    int all = epoll_create1(EPOLL_CLOEXEC);
    if (all < 0)
        return result_of(ENOMEM);
    for (nfds_t i = 0; i < count; i++) {
        struct epoll_event event = {0};
        for (nfds_t j = 0; j < count; j++) /* a descriptor may be listed twice, but added once */
            event.events |= fds[j].fd == fds[i].fd ? fds[j].events : 0;
        epoll_ctl(all, EPOLL_CTL_ADD, fds[i].fd, &event);
    }
    int result = descriptor_wait(all);
    close(all);
    return result;
}

int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    if (!weft_self() || timeout_ms == 0)
        return REAL(poll)(fds, count, timeout_ms);
    weft_time end = timeout_ms < 0 ? WEFT_FOREVER : weft_after(timeout_ms * WEFT_MS);
    weft_scope scope = weft_deadline(end);
    int ready;
    do
        ready = REAL(poll)(fds, count, 0);
    while (ready == 0 && (ready = wait_for_any(fds, count)) == 0);
    weft_scope_end(scope);
    return ready < 0 && errno == ETIMEDOUT && end <= scope.outer_deadline ? 0 : ready;
}
