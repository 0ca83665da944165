/* Helpers for tests of sleeps and sockets. The test plays the peer itself, with plain system calls
 * that no hook can catch. */
#pragma once

#include <netinet/in.h>
#include <on_fibers.h>
#include <os_threads.h>
#include <weft/deadline.h>
#include <weft/io.h>

#define HOUR (3600 * WEFT_SECOND)

/* A connection, with a handle at one end and the peer's plain descriptor at the other. */
struct connection {
    weft_io io;
    int peer;
};

struct connection new_connection(void); /* over a Unix socket, whose data arrives at once */
struct connection new_tcp_connection(void);
void close_connection(struct connection connection);

/* weft_io_adopt, which must succeed. */
weft_io adopt(int fd);

/* Writes to a descriptor that has room for it. */
void put_bytes(int fd, const void *data, size_t size);
void put_text(int fd, const char *text);

/* Reads from a socket what is there now, up to `size` bytes, and returns how many. */
size_t take_bytes(int fd, void *buffer, size_t size);

/* Writes to a socket until it takes no more, or reads until it has no more. Returns the bytes. */
size_t fill_socket(int fd);
size_t drain_socket(int fd);

/* Closes a TCP socket so that its peer gets ECONNRESET. */
void reset_connection(int fd);

/* Expects that one weft_read gives exactly `text`. */
#define expect_read(io, text) expect_read_at(HERE, io, text)
void expect_read_at(const char *file, int line, weft_io io, const char *text);

/* Sleeps in short turns until the counter reaches `value`. `event` says what that would mean. */
#define sleep_until_count(counter, value, event) sleep_until_count_at(HERE, counter, value, event)
void sleep_until_count_at(const char *file, int line, atomic_int *counter, int value,
                          const char *event);

/* Expects that this much time has passed since `start`, which clock_ms gave. */
#define expect_not_early(what, start, duration) expect_not_early_at(HERE, what, start, duration)
void expect_not_early_at(const char *file, int line, const char *what, double start,
                         weft_time duration);

/* Has a signal with a handler that does nothing interrupt the process every millisecond. */
void start_signals(void);
void stop_signals(void);

struct sockaddr_in loopback(int port);

/* A port on which nobody listens, and one where a connect gets no answer. */
int refusing_port(void);
int silent_port(int *listener);
