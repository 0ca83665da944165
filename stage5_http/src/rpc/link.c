#include "link.h"

#include "../base/helper.h"

#include <sys/param.h>
#include <weft/deadline.h>
#include <weft/internal/errors.h>

enum { READ_SIZE = 16 << 10, KEPT_CAPACITY = 64 << 10, HEARTBEATS_PER_SILENCE = 4 };
#define SHORTEST_HEARTBEAT (10 * WEFT_MS) /* whatever the peer asks for */

static void shut_socket(struct rpc_link *link, int how)
{
    shutdown(weft_io_fd(weft_stream_io(link->stream)), how);
}

static void fail_link(struct rpc_link *link, int error)
{
    weft_mutex_lock(link->mutex);
    if (!link->error)
        link->error = error;
    weft_mutex_unlock(link->mutex);
    shut_socket(link, SHUT_RDWR);
}

static int write_batch(struct rpc_link *link, const weft_bytes *batch)
{
    if (weft_stream_write(link->stream, weft_bytes_data(batch), weft_bytes_size(batch)) < 0)
        return -1;
    return weft_stream_flush(link->stream);
}

/* Empties a batch that has left or never will, and tells the owner. The mutex is held. */
static void end_batch(struct rpc_link *link, weft_bytes *batch, size_t size)
{
    weft_bytes_clear(batch);
    if (batch->capacity > KEPT_CAPACITY)
        bytes_release(batch);
    link->unsent -= size;
    link->sent(link, size);
}

static void run_writer(void *arg)
{
    struct rpc_link *link = arg;
    weft_bytes batch = {0};
    int error = 0;
    for (bool last = false; !last && !error;) {
        weft_scope scope = weft_timeout(link->heartbeat);
        bool quiet = weft_semaphore_wait(link->work) < 0;
        weft_scope_end(scope);
        if (link->linger > 0)
            weft_sleep(atomic_exchange(&link->linger, 0));

        weft_mutex_lock(link->mutex);
        weft_bytes empty = batch;
        batch = link->queue;
        link->queue = empty;
        last = link->finishing;
        weft_mutex_unlock(link->mutex);

        size_t taken = weft_bytes_size(&batch);
        bool goodbye = atomic_exchange(&link->goodbye, false);
        struct rpc_frame extra = {.type = goodbye ? RPC_GOODBYE : RPC_HEARTBEAT};
        if (weft_check() < 0 || ((goodbye || quiet) && rpc_frame_put(&batch, &extra) < 0) ||
            write_batch(link, &batch) < 0)
            fail_link(link, error = errno_get());

        weft_mutex_lock(link->mutex);
        end_batch(link, &batch, taken);
        weft_mutex_unlock(link->mutex);
    }
    shut_socket(link, SHUT_WR);
    bytes_release(&batch);
}

static int exchange_hellos(struct rpc_link *link)
{
    struct rpc_frame hello = {.type = RPC_HELLO, .micros = rpc_micros(link->silence)};
    bool sent = rpc_frame_put(&link->queue, &hello) == 0 && write_batch(link, &link->queue) == 0;
    weft_bytes_clear(&link->queue);
    /* No limit on memory counts the peer's hello, so it must be small. */
    if (!sent || rpc_link_receive(link, &hello, READ_SIZE) < 0)
        return -1;
    if (hello.type != RPC_HELLO)
        return errno_result(EPROTO);
    link->heartbeat = MAX(rpc_duration(hello.micros) / HEARTBEATS_PER_SILENCE, SHORTEST_HEARTBEAT);
    return 0;
}

int rpc_link_open(struct rpc_link *link)
{
    weft_stream_set_duplex(link->stream);
    link->work = weft_semaphore_create(0);
    if (!link->work)
        return -1;
    weft_scope scope = weft_timeout(link->silence);
    int result = exchange_hellos(link);
    weft_scope_end(scope);
    if (result < 0)
        return -1;
    link->writer = helper_start("rpc writer", run_writer, link);
    return link->writer ? 0 : -1;
}

/* The buffer grows with the bytes that come, never with the length that a header claims. */
int rpc_link_read(struct rpc_link *link)
{
    void *room = weft_bytes_reserve(&link->in, READ_SIZE);
    if (!room)
        return -1;
    weft_scope scope = weft_timeout(link->silence);
    ssize_t got = weft_stream_read(link->stream, room, READ_SIZE);
    weft_scope_end(scope);
    if (got <= 0)
        return got < 0 ? -1 : errno_result(weft_bytes_size(&link->in) ? ECONNRESET : ESHUTDOWN);
    weft_bytes_commit(&link->in, got);
    link->arrived = weft_now();
    return 0;
}

void rpc_link_trim(struct rpc_link *link)
{
    weft_bytes small = {0}, *in = &link->in;
    if (in->capacity > KEPT_CAPACITY &&
        weft_bytes_put(&small, weft_bytes_data(in), weft_bytes_size(in)) == 0) {
        bytes_release(in);
        *in = small;
    }
}

int rpc_link_receive(struct rpc_link *link, struct rpc_frame *frame, size_t body_max)
{
    rpc_link_trim(link);
    while (rpc_frame_get(&link->in, frame) < 0) {
        if (errno_get() != ENODATA || rpc_link_read(link) < 0)
            return -1;
        if (rpc_frame_body_size(&link->in) > body_max)
            return errno_result(EMSGSIZE);
    }
    return 0;
}

int rpc_link_send(struct rpc_link *link, const struct rpc_frame *frame)
{
    if (link->error)
        return errno_result(ENOTCONN);
    size_t before = weft_bytes_size(&link->queue);
    if (rpc_frame_put(&link->queue, frame) < 0)
        return -1;
    link->unsent += weft_bytes_size(&link->queue) - before;
    if (before == 0)
        weft_semaphore_post(link->work);
    return 0;
}

void rpc_link_finish(struct rpc_link *link)
{
    link->finishing = true;
    weft_semaphore_post(link->work);
}

void rpc_link_say_goodbye(void *link)
{
    struct rpc_link *leaving = link;
    atomic_store(&leaving->goodbye, true);
    weft_semaphore_post(leaving->work);
}

int rpc_link_stop(struct rpc_link *link, int error)
{
    fail_link(link, error);
    helper_stop(&link->writer);
    return link->error;
}

void rpc_link_drop_output(struct rpc_link *link)
{
    end_batch(link, &link->queue, link->unsent);
}

void rpc_link_free(struct rpc_link *link)
{
    bytes_release(&link->in);
    bytes_release(&link->queue);
    weft_semaphore_destroy(link->work);
}
