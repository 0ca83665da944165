/* One RPC connection, as both ends see it.
 *
 * The fiber that opens a link reads from it. Any fiber may send: it appends a whole frame to a
 * queue, and the link's writer fiber sends all that has gathered in one write. So a sender that is
 * cancelled never leaves half a frame on the wire.
 *
 * Each end says in its hello how long a silence it accepts, and the other's writer fills shorter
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
    /* The owner fills in these four, and zeroes the rest. */
    weft_stream *stream;
    weft_mutex *mutex;
    weft_time silence;
    void (*sent)(struct rpc_link *link, size_t size); /* that many bytes have left; mutex held */

    /* Only the reader uses these. */
    weft_bytes in;
    _Atomic weft_time arrived; /* when the last bytes arrived; any fiber may read this */

    weft_fiber *writer;
    weft_time heartbeat;
    weft_semaphore *work;     /* wakes the writer */
    atomic_bool goodbye;      /* the writer is to send a goodbye */
    _Atomic weft_time linger; /* the owner may ask the writer to wait this long for more frames */

    /* Under the mutex. */
    weft_bytes queue;
    size_t unsent; /* bytes in the queue or with the writer; the owner bounds it */
    bool finishing;
    int error;
};

/* Exchanges hellos and starts the writer. Stop and free the link even if it fails. */
int rpc_link_open(struct rpc_link *link);

/* Waits for a frame, which lasts until the next call. Errors: those of rpc_frame_get and of the
 * stream, ETIMEDOUT (silence), ESHUTDOWN (the peer closed between frames), EMSGSIZE (the body is
 * over `body_max` bytes). */
int rpc_link_receive(struct rpc_link *link, struct rpc_frame *frame, size_t body_max);

/* The two steps of rpc_link_receive, for a reader that takes the frames from `in` itself. Read
 * waits for more bytes. Trim, between frames, gives back the memory that a large one needed. */
int rpc_link_read(struct rpc_link *link);
void rpc_link_trim(struct rpc_link *link);

/* With the mutex held, queues a frame, or nothing. Errors: ENOTCONN (the link has failed), ENOMEM.
 */
int rpc_link_send(struct rpc_link *link, const struct rpc_frame *frame);

/* With the mutex held: has the writer send what is queued, and then the end of the stream. */
void rpc_link_finish(struct rpc_link *link);

/* Has the writer send a goodbye. It needs no lock and does not wait. */
void rpc_link_say_goodbye(void *link);

/* Fails the link and waits for its writer. Returns the first error that the link met. */
int rpc_link_stop(struct rpc_link *link, int error);

/* With the mutex held, frees the frames that a stopped link has not sent, as if they had left. */
void rpc_link_drop_output(struct rpc_link *link);

/* Frees a stopped link that no fiber uses any more. The stream stays the owner's. */
void rpc_link_free(struct rpc_link *link);

/* A duration for the wire. It rounds up: the far end must not give up first, and 0 is no limit. */
static inline uint64_t rpc_micros(weft_time duration)
{
    return duration > 0 ? duration / WEFT_US + (duration % WEFT_US != 0) : 1;
}

/* A duration from the wire, where 0 and anything too long for the clock mean no limit. */
static inline weft_time rpc_duration(uint64_t micros)
{
    return micros == 0 || micros >= WEFT_FOREVER / WEFT_US ? WEFT_FOREVER
                                                           : (weft_time)micros * WEFT_US;
}
