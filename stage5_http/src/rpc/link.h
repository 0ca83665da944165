/* One RPC connection, as both ends see it.
 *
 * The fiber that opens a link reads from it. Any fiber may send: it appends a whole frame to a
 * queue, and the link's writer fiber sends all that has gathered in one write. So a sender that is
 * cancelled never leaves half a frame on the wire. A full queue makes senders wait.
 *
 * Each end says in its hello how much silence it will bear, and the other's writer fills shorter
 * gaps with heartbeats. They need no answer, so a server that has stopped reading because it is
 * full still shows that it is alive.
 *
 * The first failure, on either fiber, shuts the socket down, which wakes the other.
 */
#pragma once

#include "frame.h"

#include <stdatomic.h>
#include <weft/fiber.h>
#include <weft/stream.h>
#include <weft/sync.h>

#define RPC_DEFAULT_SILENCE (10 * WEFT_SECOND)

struct rpc_link {
    /* The owner fills in these three, and zeroes the rest. */
    weft_stream *stream;
    weft_mutex *mutex;
    weft_time silence;

    /* The reader's alone. */
    weft_bytes in;
    weft_time arrived; /* when the last bytes did */

    weft_fiber *writer;
    weft_time heartbeat;
    weft_semaphore *work; /* wakes the writer */
    atomic_bool goodbye;  /* one is to be sent */

    /* Under the mutex. */
    weft_bytes queue;
    weft_cond *room; /* broadcast when the queue is emptied or the link fails */
    bool finishing;
    int error;
};

/* Exchanges hellos and starts the writer. Stop and free the link even if it fails. */
int rpc_link_open(struct rpc_link *link);

/* Waits for a frame, which lasts until the next call. Errors: those of rpc_frame_get and of the
 * stream, ETIMEDOUT (silence), ESHUTDOWN (the peer closed between frames). */
int rpc_link_receive(struct rpc_link *link, struct rpc_frame *frame);

/* With the mutex held, waits for room and queues a frame. A request gets the fiber's deadline.
 * After a failure nothing was queued. Errors: ENOTCONN (the link has failed), ENOMEM. */
int rpc_link_send(struct rpc_link *link, struct rpc_frame *frame);

/* With the mutex held: has the writer send what is queued, and then the end of the stream. */
void rpc_link_finish(struct rpc_link *link);

/* Has the writer send a goodbye. It needs no lock and does not wait. */
void rpc_link_say_goodbye(void *link);

/* Fails the link and waits for its writer. Returns the first error that the link met. */
int rpc_link_stop(struct rpc_link *link, int error);

/* Frees a stopped link that no fiber uses any more. The stream stays the owner's. */
void rpc_link_free(struct rpc_link *link);

/* A duration from the wire, where 0 and anything too long for the clock mean no limit. */
static inline weft_time rpc_duration(uint64_t micros)
{
    return micros == 0 || micros >= WEFT_FOREVER / WEFT_US ? WEFT_FOREVER
                                                           : (weft_time)micros * WEFT_US;
}
