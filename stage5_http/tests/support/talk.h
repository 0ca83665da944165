/* Talking to a server byte for byte, from a fiber. Every call asserts that it succeeds. */
#pragma once

#include <fibers.h>
#include <weft/deadline.h>
#include <weft/http_server.h>
#include <weft/socket.h>

/* The one HTTP server of a test, on a free loopback port. */
weft_http_server *talk_serve(weft_http_router *router, const struct weft_http_options *options);

/* Connects to that server and sends `text`. */
weft_stream *talk_open(const char *text);

void talk_send(weft_stream *stream, const char *text);

/* These return what came, without Date fields. It lasts until the next call. */
const char *talk_until(weft_stream *stream, const char *ending);
const char *talk_until_closed(weft_stream *stream); /* and closes the stream */

/* Sends `text` on a new connection, ends the sending side, and returns all that comes back. */
const char *talk(const char *text);

/* The same for a request line's "METHOD target" and some field lines. */
const char *talk_ask(const char *method_and_target, const char *fields);

/* Asserts a response's status and, unless it is NULL, all that follows its head. */
void assert_response(const char *response, int status, const char *content);
