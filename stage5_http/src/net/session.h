/* One connection's use of a transport. It is apart from the stream, because a connection that
 * dozes has no stream. */
#pragma once

#include <stdbool.h>
#include <weft/transport.h>

struct session;

/* Waits for the handshake. Errors: ENOMEM, and those of the transport. */
struct session *session_open(const struct weft_transport *transport, weft_io io, const char *host);

/* If the output is `whole`, it first tries once to announce its end. NULL is ignored. */
void session_close(struct session *session, bool whole);

ssize_t session_read(struct session *session, void *buffer, size_t size); /* as weft_read */

/* These do not wait, and may fail with EAGAIN. */
int session_peek(struct session *session); /* 1 if there is input, or 0 at its end */
ssize_t session_write(struct session *session, const void *data, size_t size);
int session_finish(struct session *session);
