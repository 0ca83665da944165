/* What a gateway changes in the messages that pass through it (RFC 9110 7.6). */
#pragma once

#include "../client/exchange.h"
#include "../http/request.h"

/* Fills in all but the address. `trailers` must stay until the body is read, or the request's
 * body.trailers is cleared. Errors: ENOMEM, and those of reading a small body. */
int forward_request(weft_http_request *request, struct outgoing *outgoing, weft_bytes *trailers);

/* Sends the upstream's response on, or after a 101 joins the two connections until they end. */
int forward_response(weft_http_request *request, weft_http_response *response);

/* How many more hops a request may make, or -1 for any number. */
int64_t forwards_left(const weft_http_request *request);

/* Copies bytes both ways until one side has gone or the server shuts down. */
int tunnel_run(weft_http_request *request, weft_stream *upstream);
