/* Calling a transport.
 *
 * A TLS library keeps one state for both directions, but a duplex stream is read and written by two
 * fibers, perhaps on two workers. So every call is made under a lock. A transport never waits, so a
 * spinlock will do: the waiting happens here and in the stream, with the lock free. */
#include "session.h"

#include <stdlib.h>
#include <weft/hooks.h>
#include <weft/internal/errors.h>
#include <weft/internal/spinlock.h>

struct session {
    const struct weft_transport *transport;
    void *state; /* what the transport's `open` returned */
    weft_io io;

    struct spinlock lock;
    bool hooks_were_on;

    bool has_peeked, finished; /* the first is the reader's, and the second the writer's */
    char peeked;
};

/* With the hooks on, a lock inside the TLS library could park the fiber while it holds ours. */
static void enter(struct session *session)
{
    spin_lock(&session->lock);
    session->hooks_were_on = weft_set_hooks(false);
}

static ssize_t leave(struct session *session, ssize_t result)
{
    weft_set_hooks(session->hooks_were_on);
    spin_unlock(&session->lock);
    return result;
}

struct session *session_open(const struct weft_transport *transport, weft_io io, const char *host)
{
    struct session *session = malloc(sizeof *session);
    void *state = session ? transport->open(transport->arg, io, host) : NULL;
    if (!state) {
        free(session);
        return NULL;
    }
    *session = (struct session){.transport = transport, .state = state, .io = io};
    return session;
}

void session_close(struct session *session, bool whole)
{
    if (!session)
        return;
    if (whole)
        session_finish(session);
    enter(session);
    session->transport->close(session->state);
    leave(session, 0);
    free(session);
}

static ssize_t read_now(struct session *session, void *buffer, size_t size)
{
    if (session->has_peeked) {
        session->has_peeked = false;
        *(char *)buffer = session->peeked;
        return 1;
    }
    enter(session);
    return leave(session, session->transport->read(session->state, buffer, size));
}

/* Ask the transport first: it may hold input that it has already taken from the socket. */
ssize_t session_read(struct session *session, void *buffer, size_t size)
{
    if (weft_check() < 0)
        return -1;
    for (;;) {
        ssize_t got = read_now(session, buffer, size);
        if (got >= 0 || errno_get() != EAGAIN)
            return got;
        if (weft_wait_fd(weft_io_fd(session->io), POLLIN) < 0)
            return -1;
    }
}

/* The socket cannot tell: its bytes may be the transport's own messages, and input may be waiting
 * inside the transport. So read one byte, and keep it for the next read. */
int session_peek(struct session *session)
{
    ssize_t got = read_now(session, &session->peeked, 1);
    session->has_peeked = got == 1;
    return (int)got;
}

ssize_t session_write(struct session *session, const void *data, size_t size)
{
    enter(session);
    return leave(session, session->transport->write(session->state, data, size));
}

int session_finish(struct session *session)
{
    if (session->finished)
        return 0;
    enter(session);
    session->finished = leave(session, session->transport->finish(session->state)) == 0;
    return session->finished ? 0 : -1;
}
