/* I/O that parks the fiber where the system call would block the thread.
 *
 * The calls wait as <weft/fiber.h> describes, and otherwise give what the system call of the same
 * name gives. None fails with EINTR, and none raises SIGPIPE on a socket. Any number of fibers, on
 * any workers, may use one handle at once.
 */
#pragma once

#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <weft/clock.h>

WEFT_API_BEGIN

#define WEFT_FD_MAX (1 << 24) /* descriptors from this number on are refused with EMFILE */

/* A handle names a descriptor that Weft owns. It is not the descriptor's number. The kernel reuses
 * a number after a close, but a closed handle always gives EBADF. Calls that return a handle return
 * -1 on failure. */
typedef int64_t weft_io;

/* Makes a handle for a socket, a pipe or anything else that epoll accepts, and makes the descriptor
 * non-blocking. From then on, close it only with weft_close. On failure the caller still owns it.
 * Any thread may call it. Errors: EBADF, EEXIST (already owned), EMFILE, ENOMEM. */
weft_io weft_io_adopt(int fd);

/* Makes a socket, with the flag SOCK_CLOEXEC. Any thread may call it. */
weft_io weft_socket(int domain, int type, int protocol);

/* The descriptor, for calls such as bind, listen, shutdown and setsockopt. */
int weft_io_fd(weft_io io);

/* Closes the handle. Calls that wait on it fail with EBADF. Any thread may call it. */
int weft_close(weft_io io);

/* Waits for a client. The new socket has the flag SOCK_CLOEXEC. `peer` and `size` may be NULL. */
weft_io weft_accept(weft_io listener, struct sockaddr *peer, socklen_t *size);

/* Waits until the socket is connected. After a failure, close it: the kernel may still be
 * trying. */
int weft_connect(weft_io io, const struct sockaddr *address, socklen_t size);

/* Waits for at least one byte, and returns how many it read, or 0 at the end of the stream. */
ssize_t weft_read(weft_io io, void *buffer, size_t size);

/* Writes everything and returns `size`, or fails, perhaps after writing a part. */
ssize_t weft_write(weft_io io, const void *buffer, size_t size);

/* Waits until it can write at least one byte, and returns how many it wrote. */
ssize_t weft_write_some(weft_io io, const void *buffer, size_t size);

/* For datagrams, for flags, and for several buffers in one call. On a stream they may transfer less
 * than was asked, even with MSG_WAITALL. With MSG_DONTWAIT they never wait or switch, ignore
 * cancellation and deadlines, may be called from any thread, and may fail with EAGAIN. */
ssize_t weft_recvfrom(weft_io io, void *buffer, size_t size, int flags, struct sockaddr *from,
                      socklen_t *from_size);
ssize_t weft_sendto(weft_io io, const void *buffer, size_t size, int flags,
                    const struct sockaddr *to, socklen_t to_size);
ssize_t weft_recvmsg(weft_io io, struct msghdr *message, int flags);
ssize_t weft_sendmsg(weft_io io, const struct msghdr *message, int flags);

/* Sends up to `size` bytes of a file and returns how many. Reading the disk blocks the worker. */
ssize_t weft_sendfile(weft_io io, int file, off_t *offset, size_t size);

/* Waits until a descriptor has one of poll's `events`, and returns poll's `revents`. Weft need not
 * own the descriptor, and does not make it non-blocking. Errors: EBADF, ENOMEM. */
int weft_wait_fd(int fd, int events);

/* Waits without a fiber. Calls fn(arg, error) exactly once, in a new fiber on the caller's worker,
 * when the handle has one of poll's `events` (error 0), is closed (EBADF), or `deadline` comes
 * (ETIMEDOUT). Until then it keeps weft_run running. Call it on a fiber.
 * Errors, after which fn is not called: EBADF, ENOMEM. */
int weft_when_ready(weft_io io, int events, weft_time deadline, void (*fn)(void *arg, int error),
                    void *arg);

WEFT_API_END
