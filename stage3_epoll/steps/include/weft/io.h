/* Calls on stream sockets that make the fiber wait where the system call would block the thread.
 *
 * Apart from that, each gives what the system call of the same name gives, its errors too. None
 * fails with EAGAIN or EINTR, and none raises SIGPIPE. Descriptors are below 65,536.
 */
#pragma once

#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <weft/clock.h>

/* ---- Step 3.2: sockets, on one worker ----
 *
 * Several fibers may wait on one socket at the same time, to read, to write or to accept. A wait
 * also ends when the peer closes the connection, or resets it (breaks it off).
 *
 * A worker with nothing to do sleeps until a socket that a fiber waits for is ready, or a sleep
 * ends. Unread data that nobody waits for costs no CPU time, and a signal does not disturb it.
 *
 * Every fiber gets its turn. Waits on sockets end while other fibers are always ready. Other fibers
 * run, and sleeps end, while one fiber reads or writes without ever having to wait.
 *
 * When weft_run returns, it has closed the descriptors that it opened for itself.
 */

/* A handle for a socket. It is never negative; what it holds is your choice. Calls that return one
 * fail with -1. */
typedef int64_t weft_io;

/* Takes over a socket, blocking or not. From then on only weft_close may close it. A program may
 * call it before weft_run, use the handle in several runs, and close it afterwards.
 * Errors, after which the socket is still the caller's: EBADF, ENOMEM. */
weft_io weft_io_adopt(int fd);

/* The descriptor, for calls such as bind, listen, shutdown and setsockopt. */
int weft_io_fd(weft_io io);

/* Closes the socket, and returns 0. No other call may be using the handle, now or later. The kernel
 * may give the descriptor's number to the next new socket. */
int weft_close(weft_io io);

/* Waits for a connection. `peer` and `size` may be NULL. */
weft_io weft_accept(weft_io listener, struct sockaddr *peer, socklen_t *size);

/* Waits for at least one byte, and returns how many it read, or 0 at the end of the stream.
 * Not asked for: a `size` of 0. */
ssize_t weft_read(weft_io io, void *buffer, size_t size);

/* Writes everything and returns `size`, or fails, perhaps after it has written a part. */
ssize_t weft_write(weft_io io, const void *buffer, size_t size);

/* ---- Step 3.3: waking another worker ----
 *
 * Sleeps and sockets now work on any number of workers, and all that stage 2 promised still holds
 * for a worker that sleeps while it watches sockets and the time. After a wake-up it sleeps again.
 * Fibers of different workers may use one handle, also at the same time.
 */

/* ---- Step 3.4: connecting. See <weft/deadline.h> too. ---- */

/* Waits until a TCP connection is made, and returns 0; or until the attempt has failed, for example
 * with ECONNREFUSED. After a failure the caller closes the socket. */
int weft_connect(weft_io io, const struct sockaddr *address, socklen_t size);
