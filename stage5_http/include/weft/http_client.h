/* An HTTP/1.1 client, which keeps connections open for the next request.
 *
 * Fibers on any workers may share a client. To limit the time of a whole call, use weft_timeout.
 */
#pragma once

#include <weft/http_server.h>

WEFT_API_BEGIN

typedef struct weft_http_client weft_http_client;
typedef struct weft_http_response weft_http_response;

/* A field that is zero gets the default after its colon. A timeout may be WEFT_FOREVER. */
struct weft_http_client_options {
    weft_time connect_timeout; /* to connect, with a transport's handshake: 10 s */
    weft_time timeout;         /* for a response's head, or for more of a body: 60 s */
    weft_time idle_timeout;    /* a connection that was idle this long is not used again: 30 s */
    size_t max_idle;           /* connections kept for each worker: 256 */
    size_t max_body;           /* bytes that weft_http_response_body reads: 16 MiB */
    const struct weft_transport *transport; /* for https:// and wss://; see docs/tls.md */
    /* For tests: every request goes to this server, by weft_http_server_dial and with no transport,
     * whatever the URL's host. */
    weft_http_server *server;
};

/* Any thread may call these. `options` may be NULL. Close a client's responses before destroying
 * it; NULL is ignored. Errors: EINVAL (a negative timeout), ENOMEM. */
WEFT_SIZED weft_http_client *
weft_http_client_create(const struct weft_http_client_options *options);
void weft_http_client_destroy(weft_http_client *client);

/* Gives the next part of a request's body: how many bytes, 0 at the end, or -1 with errno. It runs
 * on a fiber of its own, which is cancelled if the response is closed first. */
typedef ssize_t weft_http_source(void *arg, void *buffer, size_t size);

/* Zero is the default for every field. The body and the source's argument must last until the
 * response is closed, since a server may answer before it has read them. */
struct weft_http_fetch_options {
    const char *method; /* "GET" */
    /* The client writes Content-Length and Transfer-Encoding, and Host unless it is here. */
    const struct weft_http_field *fields;
    size_t field_count;
    const void *body;
    size_t body_size;         /* of `body` or of `source`; with a source, 0 is "unknown" */
    weft_http_source *source; /* in place of `body` */
    void *source_arg;
};

/* Sends a request and waits for the head of its response, whatever the status. It follows no
 * redirects. If a kept connection ends with no answer, the request is sent once more on a new one,
 * if it has no source and its method is idempotent (safe to repeat, as GET is). `options` may be
 * NULL.
 * Errors: EINVAL (a bad URL, method or field), EPROTONOSUPPORT (another scheme than http and https,
 * or https with no transport), EPROTO (a bad response), ENODATA (none came, or the source ended
 * early), EMSGSIZE (the source gave too much), ETIMEDOUT, and those of the source, weft_dial, the
 * transport and a stream. */
WEFT_SIZED weft_http_response *weft_http_fetch(weft_http_client *client, const char *url,
                                               const struct weft_http_fetch_options *options);

/* One fiber at a time may use a response. Its strings last until it is closed. */
int weft_http_response_status(const weft_http_response *response);

/* The value of the first field of this name, in any letter case, or NULL; and all the fields. */
const char *weft_http_response_header(const weft_http_response *response, const char *name);
const struct weft_http_field *weft_http_response_headers(const weft_http_response *response,
                                                         size_t *count);

/* Waits for at least one byte of the body, and returns how many it read, or 0 at its end.
 * Errors: EPROTO (bad chunks), ENODATA (it ended too soon), ETIMEDOUT, and those of a stream. */
ssize_t weft_http_response_read(weft_http_response *response, void *buffer, size_t size);

/* Reads all of the body that is unread, and returns it with a NUL added. Later calls return the
 * same. `size` may be NULL. Errors: as above, EMSGSIZE (over max_body), ENOMEM. */
const char *weft_http_response_body(weft_http_response *response, size_t *size);

/* Frees a response. Its connection is kept if the body was read to the end. Call it on a fiber.
 * It leaves errno alone, and NULL is ignored. */
void weft_http_response_close(weft_http_response *response);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_http_client *weft_http_client_create_sized(const struct weft_http_client_options *options,
                                                size_t size);
WEFT_SIZED weft_http_client *weft_http_client_create(const struct weft_http_client_options *options)
{
    return weft_http_client_create_sized(options, sizeof *options);
}

weft_http_response *weft_http_fetch_sized(weft_http_client *client, const char *url,
                                          const struct weft_http_fetch_options *options,
                                          size_t size);
WEFT_SIZED weft_http_response *weft_http_fetch(weft_http_client *client, const char *url,
                                               const struct weft_http_fetch_options *options)
{
    return weft_http_fetch_sized(client, url, options, sizeof *options);
}

WEFT_API_END
