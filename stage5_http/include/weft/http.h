/* What an HTTP handler works with: a request to read, and its response to write.
 * <weft/http_router.h> chooses the handler, and <weft/http_server.h> runs it.
 *
 * A request or a response has a head and may have a body. The head is a first line and then the
 * fields, such as "Host: example.com". A response's body is also called its content.
 *
 * A request, and every string that it returns, lasts until its handler returns. Only the handler's
 * fiber may use it, unless the handler calls weft_http_set_duplex.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <weft/address.h>
#include <weft/stream.h>

WEFT_API_BEGIN

typedef struct weft_http_request weft_http_request;

/* Answers a request and returns 0, or fails with -1 and errno.
 *
 * If it fails or returns without answering, the server logs that and sends 500. It sends 400, 408
 * or 413 instead if reading the body failed, and 503 for ENOBUFS. Any call that needs memory fails
 * with ENOBUFS when the server's max_buffered is used up.
 *
 * If it fails after its response began, the server aborts the response, so that the client can tell
 * that it is incomplete. */
typedef int weft_http_handler(weft_http_request *request, void *arg);

struct weft_http_field {
    const char *name, *value;
};

/* ---- The request's head ---- */

const char *weft_http_method(const weft_http_request *request);

/* The target (the URL in the first line) exactly as it was sent, such as "/a%20b/../c?x=1" or
 * "http://host/c". */
const char *weft_http_target(const weft_http_request *request);

/* The path that routes see: without ".", ".." or empty segments, and with its escapes decoded,
 * except that a "/" or "%" inside a segment is written "%2F" or "%25". */
const char *weft_http_path(const weft_http_request *request);

/* What follows the "?" in the target, not decoded, or NULL. */
const char *weft_http_query_string(const weft_http_request *request);

/* The host and port that the client asked for, or "" if an HTTP/1.0 client did not say. */
const char *weft_http_host(const weft_http_request *request);

/* 10 for HTTP/1.0, or 11. */
int weft_http_version(const weft_http_request *request);

void weft_http_peer(const weft_http_request *request, weft_address *address);

/* Whether the request came over a transport, such as TLS. */
bool weft_http_is_secure(const weft_http_request *request);

/* The value of the first field of this name, in any letter case, or NULL. */
const char *weft_http_header(const weft_http_request *request, const char *name);

/* Whether a field of this name has `token` in its comma-separated list, in any letter case. */
bool weft_http_header_has(const weft_http_request *request, const char *name, const char *token);

/* All fields, in the order sent. */
const struct weft_http_field *weft_http_headers(const weft_http_request *request, size_t *count);

/* ---- Decoded values ----
 * Each returns the first value of that name, with escapes such as "%20" decoded. A "%" that does
 * not begin an escape is kept. Errors: ENOENT (there is none), EILSEQ (it holds a NUL), ENOMEM. */

/* The part of the path that ":name" or "*name" matched in the route. With "*name" an escaped slash
 * stays "%2F", so that the value never has a ".." segment. */
const char *weft_http_param(weft_http_request *request, const char *name);

const char *weft_http_query(weft_http_request *request, const char *name);
const char *weft_http_cookie(weft_http_request *request, const char *name);

/* From a body of type application/x-www-form-urlencoded, which it reads with weft_http_body. */
const char *weft_http_form(weft_http_request *request, const char *name);

/* For a name that repeats: value number `index`, from 0. */
const char *weft_http_query_at(weft_http_request *request, const char *name, size_t index);
const char *weft_http_form_at(weft_http_request *request, const char *name, size_t index);

/* ---- The request's body ----
 * The first read sends "100 Continue" if the client waits for it. Errors: EMSGSIZE (over the
 * limit), EPROTO (bad chunks), ENODATA (it ended too soon), ETIMEDOUT, and those of a stream. */

#define WEFT_HTTP_UNKNOWN_LENGTH INT64_C(-1)

/* The body's length, or WEFT_HTTP_UNKNOWN_LENGTH if it comes in chunks. */
int64_t weft_http_content_length(const weft_http_request *request);

/* Waits for at least one byte of the body, and returns how many it read, or 0 at its end. */
ssize_t weft_http_read(weft_http_request *request, void *buffer, size_t size);

/* Reads all of the body that is unread, and returns it with a NUL added. Later calls return the
 * same. `size` may be NULL. */
const char *weft_http_body(weft_http_request *request, size_t *size);

/* ---- The response's head ---- */

/* The first replaces the fields of that name, or removes them if `value` is NULL. The second keeps
 * them and adds one more. Both copy the strings. The server itself writes Content-Length,
 * Transfer-Encoding and Connection. It also writes Date, unless that was set.
 * Errors: EINVAL (one of those three names, a character that a name may not have, or a control
 * character in the value), EALREADY (the response has begun), ENOMEM. */
int weft_http_set_header(weft_http_request *request, const char *name, const char *value);
int weft_http_add_header(weft_http_request *request, const char *name, const char *value);

/* Adds a Set-Cookie field, with the value escaped as weft_http_cookie decodes it. `attributes` is
 * NULL or text such as "Path=/; HttpOnly". Errors: those of weft_http_add_header. */
int weft_http_set_cookie(weft_http_request *request, const char *name, const char *value,
                         const char *attributes);

/* Makes this the connection's last response. */
void weft_http_close_after(weft_http_request *request);

/* ---- A whole response ----
 * `status` is 200 to 599. `type` is the Content-Type, or NULL for none or the one already set.
 * A response that begins after the fiber's deadline is still sent, within the send timeout.
 * Content is dropped where HTTP allows none: for HEAD, and with 204, 205 and 304.
 * Errors: EINVAL (bad status or type), EALREADY (a response has begun), and those of a stream. */

int weft_http_respond(weft_http_request *request, int status, const char *type, const void *content,
                      size_t size);

/* Responds with formatted plain text. */
int weft_http_text(weft_http_request *request, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Responds with the status and its name, such as "404 Not Found". */
int weft_http_error(weft_http_request *request, int status);

int weft_http_redirect(weft_http_request *request, int status, const char *location);

/* ---- A streamed response ---- */

/* Begins a response whose content will have `length` bytes, or WEFT_HTTP_UNKNOWN_LENGTH. It ends
 * when the handler returns, and is aborted if it has fewer bytes.
 * Errors: as above. */
int weft_http_begin(weft_http_request *request, int status, const char *type, int64_t length);

/* These add content, which is sent when the buffer is full or the handler waits.
 * Errors: EINVAL (no response has begun), EMSGSIZE (more than its length), and those of a
 * stream. */
int weft_http_write(weft_http_request *request, const void *content, size_t size);
int weft_http_printf(weft_http_request *request, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int weft_http_sendfile(weft_http_request *request, int file, off_t offset, uint64_t size);

/* Waits until what was written has been sent. */
int weft_http_flush(weft_http_request *request);

/* Begins a response of server-sent events, which a browser reads one by one. Such a response has no
 * end of its own, so the handler's fiber is cancelled when the client leaves or the server shuts
 * down, and the response ends cleanly whatever the handler returns. */
int weft_http_begin_events(weft_http_request *request);

/* A field that is NULL or 0 is left out, but an event with a type always has data, if only "". An
 * event with no field keeps the connection alive. */
struct weft_http_event {
    const char *data; /* may have several lines */
    const char *type;
    const char *id;
    weft_time retry; /* how long the client should wait before it reconnects */
};

/* Sends an event and flushes. Errors: EINVAL (a line break in the type or id), EPIPE (the request
 * was HEAD), and those of weft_http_write. */
WEFT_SIZED int weft_http_send_event(weft_http_request *request,
                                    const struct weft_http_event *event);

/* ---- For middleware, gateways and other protocols ---- */

/* The response's status, or 0 if none has begun; and the bytes of content written so far. */
int weft_http_status(const weft_http_request *request);
uint64_t weft_http_bytes_sent(const weft_http_request *request);

/* The name of a status, such as "Not Found", or "" if it has none. */
const char *weft_http_reason(int status);

/* Memory that is freed with the request. Errors: ENOMEM. */
void *weft_http_alloc(weft_http_request *request, size_t size);

/* Values that middleware (see <weft/http_router.h>) passes to later handlers of the request. The
 * key is not copied. weft_http_value returns NULL if the key has no value. */
int weft_http_set_value(weft_http_request *request, const char *key, void *value);
void *weft_http_value(const weft_http_request *request, const char *key);

/* Lets one fiber call weft_http_read while another makes the other calls, on any workers. Both must
 * be done when the handler returns. Sends "100 Continue" if the client waits for it. From now on
 * content is sent only when the buffer is full or is flushed.
 * Errors: those of a stream. */
int weft_http_set_duplex(weft_http_request *request);

/* Sends "101 Switching Protocols" with the fields that were set, and hands over the connection's
 * stream with any bytes that followed the request. The server closes it, as WEFT_TCP_LINGER does,
 * when the handler returns.
 * Errors: EPROTO (the request did not offer `protocol`, or has a body unread), and those of
 * weft_http_begin. */
weft_stream *weft_http_upgrade(weft_http_request *request, const char *protocol);

/* As weft_tcp_stopping and weft_tcp_on_shutdown in <weft/tcp_server.h>. */
bool weft_http_stopping(const weft_http_request *request);
void weft_http_on_shutdown(weft_http_request *request, void (*fn)(void *), void *arg);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

int weft_http_send_event_sized(weft_http_request *request, const struct weft_http_event *event,
                               size_t size);
WEFT_SIZED int weft_http_send_event(weft_http_request *request, const struct weft_http_event *event)
{
    return weft_http_send_event_sized(request, event, sizeof *event);
}

WEFT_API_END
