/* What an HTTP handler works with: a request to read, and a response to write. A request, and every
 * string that it gives out, lasts until its handler returns. A handler may wait. */
#pragma once

#include <stddef.h>

/* ---- Step 5.2: one request on each connection ----
 *
 * A request is "METHOD /target HTTP/1.1" or "HTTP/1.0", then lines "Name: value", an empty line,
 * and as many bytes of body as Content-Length says, or none without it. Every line ends with CR LF.
 * The bytes may arrive split in any way. RFC 9112 has the details.
 *
 * For these requests no handler runs: the server answers with the status, and closes in stages.
 *
 *   400  the request line does not have these three parts with one space between them, or the
 *        target does not begin with "/"; a method or field name is empty or is no token (a space
 *        before the colon, for example); a field line has no colon; a line ends with LF alone, or
 *        holds a NUL or a CR elsewhere; an HTTP/1.1 request has no Host, or several; Content-Length
 *        is not only digits, or comes together with Transfer-Encoding, or twice (you may accept
 *        two that are equal); the version is any other (505 is right too)
 *   501  Transfer-Encoding, unless you choose to read chunked bodies
 *
 * Your choice: to skip or to refuse an empty line before the request line; to answer 400 or just to
 * close when the input ends inside a head; to pass on or to refuse other control bytes, and several
 * Host fields in HTTP/1.0; and the words after an answer's status, which may be none (the space
 * before them stays). Not asked for: "Expect: 100-continue".
 */

typedef struct weft_http_request weft_http_request;

/* Answers a request and returns 0, or fails with -1. If it returns without having answered, the
 * server sends 500. */
typedef int weft_http_handler(weft_http_request *request, void *arg);

const char *weft_http_method(const weft_http_request *request);

/* The value of the first field of this name, in any letter case, or NULL. The spaces and tabs
 * around a value are not part of it. */
const char *weft_http_header(const weft_http_request *request, const char *name);

/* The whole body, which may hold any bytes, with a NUL added. Later calls return the same. `size`
 * may be NULL. A body that broke off is never given out: either no handler runs, or this fails. */
const char *weft_http_body(weft_http_request *request, size_t *size);

/* Answers with "HTTP/1.1", the status, Content-Length, Content-Type unless `type` is NULL, and the
 * content, which may have any size. The answer to HEAD has the same fields, but no content. With
 * 204 and 304 there is neither content nor Content-Length. Returns 0.
 * Errors: EINVAL (a status outside 200 to 599, or a line break in `type`), EALREADY (the request
 * has been answered), and those of a stream. */
int weft_http_respond(weft_http_request *request, int status, const char *type, const void *content,
                      size_t size);

/* Answers with formatted text of any length, as "text/plain; charset=utf-8". */
int weft_http_text(weft_http_request *request, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- Step 5.4: the query ---- */

/* The first value of this name in the query, which is the "a=1&b=2" after the "?" of the target.
 * Names and values are decoded: "+" stands for a space, and "%" with two hex digits, in either
 * letter case, for one byte. Any other "%" stands for itself. A name without "=" has the value "".
 *
 * Gives NULL if there is no such value, or if it would hold a NUL. It may be called any number of
 * times, and the earlier results stay valid. */
const char *weft_http_query(weft_http_request *request, const char *name);
