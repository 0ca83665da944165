/* Helpers for tests of servers. The server runs on workers in the background. The test's own thread
 * is the client, and uses plain blocking sockets. */
#pragma once

#include <connections.h>
#include <weft/http_server.h>

/* Runs `fn` on a fiber, and waits until it has returned. The first call starts the run. */
void on_a_fiber(void (*fn)(void));
extern int server_workers; /* 1, unless the test sets it before that */

/* These start a server on a free port, and return the port. */
int serve_tcp(weft_tcp_handler *handler, void *arg);
int serve_routes(weft_http_router *router, const struct weft_http_options *options);
int serve_http(weft_http_handler *handler, const struct weft_http_options *options);

/* Connects. A call on the socket gives up after PATIENCE_MS. */
int dial(int port);

/* Sends, and returns whether the server took everything. */
bool send_bytes(int fd, const void *data, size_t size);
bool send_text(int fd, const char *text);

/* Sends, and waits until the server has dealt with it, so that it arrives as a piece of its own. */
void send_piece(int fd, const void *data, size_t size);

/* Receives `size` bytes, or fewer if the stream ends or nothing comes. Returns how many. */
size_t hear(int fd, void *buffer, size_t size);

/* Expects exactly this text next, or an orderly end of the stream. `what` names the situation. */
#define expect_to_hear(what, fd, text) expect_to_hear_at(HERE, what, fd, text)
#define expect_end(what, fd) expect_end_at(HERE, what, fd)

/* An HTTP answer. It lasts until the next one is read. */
struct answer {
    int status;
    const char *head;
    const char *content; /* with a NUL added */
    size_t size;
};

/* Reads an answer, which must be well formed and have this status. A status of 0 allows any. For
 * the answer to a HEAD request, use expect_head. */
#define expect_answer(what, fd, status) expect_answer_at(HERE, what, fd, status, true)
#define expect_head(what, fd, status) expect_answer_at(HERE, what, fd, status, false)

/* The value of a field of the answer, or NULL. It lasts until the next call. */
const char *field_of(struct answer answer, const char *name);

/* Text with its control characters written out, and shortened, for use in a message. */
const char *printable(const void *data, size_t size);

/* A handler that answers "METHOD [value of X-Test, or -] body". It counts its calls. */
int describe_request(weft_http_request *request, void *arg);
extern atomic_int requests_handled;

void expect_to_hear_at(const char *file, int line, const char *what, int fd, const char *text);
void expect_end_at(const char *file, int line, const char *what, int fd);
struct answer expect_answer_at(const char *file, int line, const char *what, int fd, int status,
                               bool has_content);
