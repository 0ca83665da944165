/* The back end that sleeps in epoll. Each worker has an epoll of its own, and in it an eventfd that
 * other threads write to in order to wake it.
 *
 * Descriptors are edge-triggered: epoll reports each change once. So one that nobody waits for can
 * stay in the epoll at no cost, and the kernel takes it out when it is closed. A fiber waits only
 * after it has found the descriptor not ready, so the change that it needs is still to come. */
#include "poller.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { EVENTS_MAX = 128 }; /* for one epoll_wait; the kernel keeps the rest for the next */

struct descriptor descriptors[DESCRIPTORS_MAX];
static int epoll_fds[WEFT_WORKERS_MAX], wake_fds[WEFT_WORKERS_MAX];

static int watch(struct worker *worker, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events | EPOLLET, .data.fd = fd};
    bool added = epoll_ctl(epoll_fds[worker->index], EPOLL_CTL_ADD, fd, &event) == 0;
    return added || errno == EEXIST ? 0 : errno;
}

int backend_open(struct worker *worker)
{
    int epoll_fd = epoll_fds[worker->index] = epoll_create1(EPOLL_CLOEXEC);
    int wake_fd = wake_fds[worker->index] = eventfd(0, EFD_CLOEXEC);
    int error = epoll_fd < 0 || wake_fd < 0 ? errno : watch(worker, wake_fd, EPOLLIN);
    if (error)
        backend_close(worker);
    return error;
}

void backend_close(struct worker *worker)
{
    close(epoll_fds[worker->index]);
    close(wake_fds[worker->index]);
}

/* Every write is a change that epoll reports, so nobody has to read the eventfd. */
void backend_interrupt(struct worker *worker)
{
    eventfd_write(wake_fds[worker->index], 1);
}

void backend_poll(struct worker *worker, bool sleep)
{
    struct epoll_event events[EVENTS_MAX];
    int timeout = timers_fire(worker);
    int count = epoll_wait(epoll_fds[worker->index], events, EVENTS_MAX, sleep ? timeout : 0);
    for (int i = 0; i < count; i++) {
        if (events[i].data.fd == wake_fds[worker->index])
            continue;
        struct descriptor *descriptor = &descriptors[events[i].data.fd];
        pthread_mutex_lock(&descriptor->lock);
        wake_all(&descriptor->waiters);
        pthread_mutex_unlock(&descriptor->lock);
    }
}

int descriptor_wait(int fd)
{
    int error = fd < DESCRIPTORS_MAX ? watch(this_worker, fd, EPOLLIN | EPOLLOUT) : EMFILE;
    if (error)
        return result_of(error);
    pthread_mutex_lock(&descriptors[fd].lock);
    error = wait_in(&descriptors[fd].waiters, &descriptors[fd].lock);
    pthread_mutex_unlock(&descriptors[fd].lock);
    return result_of(error);
}
