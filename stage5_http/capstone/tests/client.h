/* A client for the tests. Each function fails the test if the server does not do its part. */
#pragma once

#include "harness.h"

enum { MIB = 1 << 20 };

/* The server of this test. */
extern struct server kv;

/* Opens a connection. The first one of a test starts the server, with four workers. */
int connect_to_kv(void);

void send_bytes(int fd, const void *data, size_t size);
void send_text(int fd, const char *text);

/* Sends a request in the array form. Spaces separate the arguments in `words`. */
void send_request(int fd, const char *words);

/* The same, with one more argument that may hold any bytes. */
void send_request_with(int fd, const char *words, const void *last, size_t size);

/* Reads one line, with its line end. It lasts until the next call. */
const char *read_line(int fd);

/* Reads an integer reply. */
long long read_integer(int fd);

/* Expects these bytes next. If `reply` begins with "-", it expects a line that begins with it. */
#define expect(fd, reply) expect_reply(fd, reply, __FILE__, __LINE__)
void expect_reply(int fd, const char *reply, const char *file, int line);

/* Sends a request, and expects its reply. */
#define ask(fd, words, reply) ask_at(fd, words, reply, __FILE__, __LINE__)
void ask_at(int fd, const char *words, const char *reply, const char *file, int line);

void expect_bulk(int fd, const void *data, size_t size);
void expect_end(int fd);

/* Asks with INFO until this many clients wait in BLPOP. */
void await_blocked(int fd, int count);

/* `size` bytes of every value, which last until the test ends. */
char *random_bytes(size_t size);

double seconds_now(void);
