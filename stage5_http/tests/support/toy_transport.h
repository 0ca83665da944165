/* A transport that hides nothing, but is awkward in the ways that TLS is. It has a handshake, sends
 * records that are of no use until they are whole, reads ahead, and announces its end. */
#pragma once

#include <stdatomic.h>
#include <weft/transport.h>

/* A server proves the name "127.0.0.1". A client that wants another fails with EKEYREJECTED. */
extern const struct weft_transport toy_transport;

extern atomic_int toy_handshakes; /* that clients have finished */
extern atomic_int toy_sessions;   /* open now, on both sides */

/* Sends a record with no content, as a TLS server sends a session ticket. */
void toy_send_ticket(weft_io io);
