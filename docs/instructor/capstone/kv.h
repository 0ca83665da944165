/* The key-value server. Each connection has a fiber, which reads a request (protocol.c), runs it
 * under the one lock of the store (commands.c), and gathers the reply in memory. It writes to its
 * socket only without that lock, so a slow client delays nobody else. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <weft/weft.h>

enum {
    LINE_SIZE_MAX = 8192,
    ARGUMENTS_MAX = 1024,
    ARGUMENT_SIZE_MAX = 1 << 20,
    REQUEST_SIZE_MAX = 2 << 20,
    DATA_SIZE_MAX = 64 << 20,
};

/* Any bytes, and after them a NUL that `size` does not count. An argument of a request becomes a
 * key, a value or an element of a list without being copied. */
struct string {
    STAILQ_ENTRY(string) link;
    size_t size;
    char data[];
};

struct client {
    weft_io io;
    bool done; /* no more requests are read */
    char *output;
    size_t output_size;
    size_t start, end; /* input[start] to input[end - 1] are received and not yet used */
    int count;
    struct string *arguments[ARGUMENTS_MAX]; /* a command that keeps one sets it to NULL */
    char input[LINE_SIZE_MAX];
};

/* protocol.c */
struct string *string_create(const char *data, size_t size);
bool request_read(struct client *client);
void request_free(struct client *client);
void reply_line(struct client *client, const char *line);
void reply_number(struct client *client, char mark, long long number);
void reply_string(struct client *client, const struct string *string);
void replies_send(struct client *client);

/* commands.c */
bool store_open(void);
void command_run(struct client *client);
