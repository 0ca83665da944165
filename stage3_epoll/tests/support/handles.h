/* Helpers for tests of I/O on handles. */
#pragma once

#include <fake_clock.h>
#include <weft/deadline.h>
#include <weft/io.h>

/* A connection with a handle at one end and a plain blocking descriptor at the other. */
struct wire {
    weft_io io;
    int peer;
};

struct wire unix_wire(void);
struct wire tcp_wire(void);

void send_text(int fd, const char *text);

/* Asserts that one weft_read gives exactly `text`. */
void expect_text(weft_io io, const char *text);

/* Writes until the socket takes no more, and returns how many bytes it took. */
size_t fill_socket(weft_io io);

/* Reads, without waiting, all that there is. */
void drain_socket(int fd);
