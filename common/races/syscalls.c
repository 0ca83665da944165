/* System calls: futexes, sleeps and descriptors.
 *
 * Descriptors are real, but a thread must never sleep in the kernel while it holds the baton. So a
 * wait is the real call with a timeout of zero. If nothing is ready, the thread blocks here. After
 * every system call, we ask the kernel whether a blocked thread's descriptors have become ready. */
#include "races.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define KERNEL REAL(syscall)

/* What a thread did before a write or a close happens before what another does after the read, or
 * after it gets the same descriptor number. We treat the whole kernel as one lock for that. */
const char kernel;

static bool has_connected;

static long fail(int error)
{
    errno = error;
    return -1;
}

static long poll_now(struct pollfd *fds, nfds_t count)
{
    return KERNEL(SYS_ppoll, fds, count, &(struct timespec){0}, NULL, 0);
}

/* Returns whether it woke a thread. */
bool wake_for_descriptors(bool last_chance)
{
    /* The kernel may deliver TCP a little after the call that sent it. */
    if (last_chance && has_connected)
        KERNEL(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = 50 * MILLISECOND}, NULL, 0);

    int error = errno;
    bool woke = false;
    for (int i = 0; i < run->thread_count; i++) {
        struct thread *thread = &run->threads[i];
        if (thread->state != BLOCKED || !thread->fds || poll_now(thread->fds, thread->fd_count) < 1)
            continue;
        /* To close a descriptor does not wake a thread that is already waiting for it. */
        for (nfds_t j = 0; j < thread->fd_count; j++)
            if (thread->fds[j].revents & ~POLLNVAL)
                thread->state = RUNNABLE;
        woke |= thread->state == RUNNABLE;
    }
    errno = error;
    return woke;
}

/* Waits as poll does. */
static long wait_for(struct pollfd *fds, nfds_t count, int64_t deadline)
{
    long ready;
    while ((ready = poll_now(fds, count)) == 0 && now < deadline) {
        self->fds = fds;
        self->fd_count = count;
        block_on(NULL, deadline);
        self->fds = NULL;
    }
    return ready;
}

static int64_t after_ms(int milliseconds)
{
    return milliseconds < 0 ? NEVER : after(milliseconds * MILLISECOND);
}

static long wait_for_epoll(const long *arg, int64_t deadline)
{
    long count;
    while ((count = KERNEL(SYS_epoll_pwait, arg[0], arg[1], arg[2], 0, NULL, 0)) == 0 &&
           now < deadline)
        wait_for(&(struct pollfd){(int)arg[0], POLLIN, 0}, 1, deadline);
    return count;
}

static long futex(int *word, int operation, int value, const struct timespec *time, uint32_t bits)
{
    int command = operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAIT || command == FUTEX_WAKE)
        bits = FUTEX_BITSET_MATCH_ANY;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
        release(word);
        return wake(word, value > 0 ? value : 1, bits);
    }
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
        finish(UNKNOWN_WAIT, "the interleaver does not know futex operation %d", command);

    drain_stores_to(word, sizeof *word);
    if (*word != value)
        return fail(EAGAIN);
    if (choose(WAKE_EARLY, 2)) {
        trace("wakes for no reason, as a futex may, from", true);
        return 0;
    }
    clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    self->futex_bits = bits;
    if (!block_on(word,
                  command == FUTEX_WAIT ? after(to_duration(time)) : to_deadline(clock, time)))
        return fail(ETIMEDOUT);
    acquire(word);
    return 0;
}

static long sleep_on(clockid_t clock, int flags, const struct timespec *time)
{
    if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= SECOND)
        return fail(EINVAL);
    block_on(NULL, flags & TIMER_ABSTIME ? to_deadline(clock, time) : after(to_duration(time)));
    return 0;
}

static long call_kernel(long number, const long *arg)
{
    long result = KERNEL(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
    if (result >= 0)
        made_progress();
    wake_for_descriptors(false);
    return result;
}

/* A read or a write. If it would block, it first waits here until it would not. */
static long transfer(long number, const long *arg, short event, bool never_blocks)
{
    int fd = (int)arg[0];
    if (!never_blocks && !(KERNEL(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK))
        wait_for(&(struct pollfd){fd, event, 0}, 1, NEVER);
    if (event == POLLOUT)
        release(&kernel);
    long result = call_kernel(number, arg);
    if (event == POLLIN ? result >= 0 : result < 0 && errno != EAGAIN)
        acquire(&kernel);
    return result;
}

static long polled(long ready)
{
    if (ready > 0)
        acquire(&kernel);
    return ready;
}

enum { POLL_IN_MS = -1 }; /* stands for SYS_poll, which only some CPUs have */

static long system_call(long number, const long *arg)
{
    switch (number) {
    case SYS_futex:
        return futex((int *)arg[0], (int)arg[1], (int)arg[2], (void *)arg[3], arg[5]);
    case SYS_sched_yield:
        yield_turn("yields in");
        return 0;
    case SYS_nanosleep:
        return sleep_on(CLOCK_MONOTONIC, 0, (void *)arg[0]);
    case SYS_clock_nanosleep:
        return sleep_on((clockid_t)arg[0], (int)arg[1], (void *)arg[2]);
#ifdef SYS_poll
    case SYS_poll:
#endif
    case POLL_IN_MS:
        return polled(wait_for((void *)arg[0], arg[1], after_ms((int)arg[2])));
    case SYS_ppoll:
        return polled(wait_for((void *)arg[0], arg[1], after(to_duration((void *)arg[2]))));
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return polled(wait_for_epoll(arg, after_ms((int)arg[3])));
    case SYS_epoll_pwait2:
        return polled(wait_for_epoll(arg, after(to_duration((void *)arg[3]))));
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return transfer(number, arg, POLLIN, false);
    case SYS_write:
    case SYS_writev:
        return transfer(number, arg, POLLOUT, false);
    case SYS_recvfrom:
    case SYS_sendto:
        return transfer(number, arg, number == SYS_sendto ? POLLOUT : POLLIN,
                        arg[3] & MSG_DONTWAIT);
    case SYS_recvmsg:
    case SYS_sendmsg:
        return transfer(number, arg, number == SYS_sendmsg ? POLLOUT : POLLIN,
                        arg[2] & MSG_DONTWAIT);
    case SYS_connect:
        has_connected = true;
        break;
    case SYS_close:
        forget_timerfd((int)arg[0]);
        break;
    }
    acquire(&kernel);
    release(&kernel);
    return call_kernel(number, arg);
}

static long enter(place at, const char *name, long number, const long *arg)
{
    if (!self && number == POLL_IN_MS)
        return REAL(poll)((void *)arg[0], arg[1], (int)arg[2]);
    if (!self)
        return KERNEL(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
    begin_call(at, name);
    return system_call(number, arg);
}

/* Defines libc's `name` as a system call with its first `count` arguments, and zeros after them.
 * Integers and pointers all travel in the same registers, so one prototype serves every call. */
#define SYSTEM_CALL(name, number, count)                                                           \
    long call_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);               \
    long call_##name(long a, long b, long c, long d, long e, long f)                               \
    {                                                                                              \
        long arg[7] = {a, b, c, d, e, f};                                                          \
        memset(arg + (count), 0, (7 - (count)) * sizeof *arg);                                     \
        return enter(CALLER, #name, number, arg);                                                  \
    }

SYSTEM_CALL(sched_yield, SYS_sched_yield, 0)
SYSTEM_CALL(thrd_yield, SYS_sched_yield, 0)
SYSTEM_CALL(nanosleep, SYS_nanosleep, 2)
SYSTEM_CALL(thrd_sleep, SYS_nanosleep, 2)
SYSTEM_CALL(epoll_create1, SYS_epoll_create1, 1)
SYSTEM_CALL(epoll_ctl, SYS_epoll_ctl, 4)
SYSTEM_CALL(epoll_wait, SYS_epoll_pwait, 4)
SYSTEM_CALL(epoll_pwait, SYS_epoll_pwait, 4)
SYSTEM_CALL(epoll_pwait2, SYS_epoll_pwait2, 4)
SYSTEM_CALL(eventfd, SYS_eventfd2, 2)
SYSTEM_CALL(pipe, SYS_pipe2, 1)
SYSTEM_CALL(pipe2, SYS_pipe2, 2)
SYSTEM_CALL(dup, SYS_dup, 1)
SYSTEM_CALL(socket, SYS_socket, 3)
SYSTEM_CALL(socketpair, SYS_socketpair, 4)
SYSTEM_CALL(connect, SYS_connect, 3)
SYSTEM_CALL(accept, SYS_accept4, 3)
SYSTEM_CALL(accept4, SYS_accept4, 4)
SYSTEM_CALL(shutdown, SYS_shutdown, 2)
SYSTEM_CALL(close, SYS_close, 1)
SYSTEM_CALL(read, SYS_read, 3)
SYSTEM_CALL(readv, SYS_readv, 3)
SYSTEM_CALL(recv, SYS_recvfrom, 4)
SYSTEM_CALL(recvfrom, SYS_recvfrom, 6)
SYSTEM_CALL(recvmsg, SYS_recvmsg, 3)
SYSTEM_CALL(write, SYS_write, 3)
SYSTEM_CALL(writev, SYS_writev, 3)
SYSTEM_CALL(send, SYS_sendto, 4)
SYSTEM_CALL(sendto, SYS_sendto, 6)
SYSTEM_CALL(sendmsg, SYS_sendmsg, 3)

int poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
    return enter(CALLER, __func__, POLL_IN_MS, (long[6]){(long)fds, count, milliseconds});
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *time, const sigset_t *mask)
{
    OUTSIDE_A_RUN(ppoll, fds, count, time, mask);
    return enter(CALLER, __func__, SYS_ppoll, (long[6]){(long)fds, count, (long)time});
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    long arg[6] = {clock, flags, (long)time, (long)left};
    return enter(CALLER, __func__, SYS_clock_nanosleep, arg) < 0 ? errno : 0;
}

int eventfd_read(int fd, uint64_t *value)
{
    return enter(CALLER, __func__, SYS_read, (long[6]){fd, (long)value, 8}) < 0 ? -1 : 0;
}

int eventfd_write(int fd, uint64_t value)
{
    return enter(CALLER, __func__, SYS_write, (long[6]){fd, (long)&value, 8}) < 0 ? -1 : 0;
}

long call_by_number(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long call_by_number(long number, long a, long b, long c, long d, long e, long f)
{
    const char *name = number == SYS_futex ? "futex" : "syscall";
    return enter(CALLER, name, number, (long[6]){a, b, c, d, e, f});
}
