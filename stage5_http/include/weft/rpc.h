/* Remote calls: a client names a method and sends bytes, and a server's handler answers with bytes.
 *
 * A request is sent at most once. The caller's deadline travels with it and becomes the handler's,
 * and cancelling the caller cancels the handler.
 * Make these calls on fibers. The loggers are "rpc.server" and "rpc.client".
 */
#pragma once

#include <stdbool.h>
#include <weft/address.h>
#include <weft/bytes.h>

WEFT_API_BEGIN

#define WEFT_RPC_PAYLOAD_MAX (4 << 20) /* bytes in a request or a reply */
#define WEFT_RPC_METHOD_MAX 255        /* bytes in a method's name */
#define WEFT_RPC_SERVERS_MAX 256       /* for one client */
#define WEFT_RPC_BYTES_MIN (16 << 20)  /* the smallest limit on a server's memory */

/* Error codes that the server itself gives. A handler's are positive. */
enum {
    WEFT_RPC_NO_METHOD = -1,
    WEFT_RPC_EXPIRED = -2,  /* the deadline passed */
    WEFT_RPC_INTERNAL = -3, /* the handler returned -1, its reply was too large, or no memory */
    WEFT_RPC_BUSY = -4,     /* the call waited too long to finish in time, so it was not run */
};

typedef struct weft_rpc_server weft_rpc_server;
typedef struct weft_rpc_client weft_rpc_client;

/* Runs on a fiber of its own for each call. Returns 0 with the answer in `reply`, a positive code
 * with a message in `reply`, or -1 with errno. It is cancelled if its caller is, or if the
 * connection ends. A notification (see weft_rpc_notify) is never cancelled in these ways, and its
 * reply is dropped. Both buffers are the server's. */
typedef int weft_rpc_handler(weft_bytes *request, weft_bytes *reply, void *arg);

/* Zero is the default for every field. */
struct weft_rpc_server_options {
    int max_calls;               /* handlers at once for one connection; more calls wait: 128 */
    weft_time silence;           /* drop a client that sends nothing at all for this long: 10 s */
    size_t stack_size;           /* of the handlers' fibers */
    size_t max_connections;      /* more clients wait to be accepted: 4,096 */
    size_t max_connection_bytes; /* of requests and answers that one connection holds: 64 MiB */
    size_t max_bytes;            /* the same for all connections together: 256 MiB */
};

/* Makes a server with no methods. `options` may be NULL. Errors: EINVAL, ENOMEM. */
WEFT_SIZED weft_rpc_server *weft_rpc_server_create(const struct weft_rpc_server_options *options);

/* Adds a method; the name is copied.
 * Errors: EINVAL (an empty or long name, no handler), EEXIST, EBUSY (already listening), ENOMEM. */
int weft_rpc_server_add(weft_rpc_server *server, const char *method, weft_rpc_handler *handler,
                        void *arg);

/* As weft_tcp_server_listen. */
int weft_rpc_server_listen(weft_rpc_server *server, const char *address, weft_address *bound);

/* Stops listening, tells clients to go elsewhere, and waits for their calls to end. Handlers left
 * after `grace` are cancelled and waited for, and the call fails with ETIMEDOUT. */
int weft_rpc_server_shutdown(weft_rpc_server *server, weft_time grace);

/* Shuts the server down with a grace of 0, if it still runs, and frees it. NULL is ignored. */
void weft_rpc_server_destroy(weft_rpc_server *server);

/* Zero is the default for every field. */
struct weft_rpc_client_options {
    weft_time silence;     /* drop a server that sends nothing, or won't connect, this long: 10 s */
    weft_time backoff_min; /* the first pause before connecting again, which then doubles: 50 ms */
    weft_time backoff_max; /* the longest pause: 5 s, or backoff_min if that is more */
    bool wait_for_server;  /* with no server up, calls wait for one instead of failing */
};

/* Makes a client that keeps a connection to each of `count` addresses, in the background. Until it
 * is destroyed it keeps weft_run running. Fibers on any workers may share it.
 * `options` may be NULL. Errors: EINVAL, ENOMEM. */
WEFT_SIZED weft_rpc_client *weft_rpc_client_create(const char *const *addresses, int count,
                                                   const struct weft_rpc_client_options *options);

/* Sends the notifications still queued, waiting (shielded) at most `silence`, and frees the client.
 * No call may be under way. NULL is ignored. */
void weft_rpc_client_destroy(weft_rpc_client *client);

/* Calls a method on the server with the fewest unfinished calls, and waits. The answer replaces the
 * contents of `reply`. `request` is not consumed, and may be `reply`. Either may be NULL, as may
 * `code`. Errors:
 *   EREMOTE     the server answered with an error: `*code` is its code, `reply` its message
 *   ENOTCONN    no server is up; the request was not sent
 *   EINVAL      a bad method name; not sent
 *   EMSGSIZE    the request is too large; not sent
 *   ECONNRESET  the connection ended or fell silent; the handler may or may not have run
 *   ETIMEDOUT, ECANCELED, ENOMEM: the handler may or may not have run */
int weft_rpc_call(weft_rpc_client *client, const char *method, const weft_bytes *request,
                  weft_bytes *reply, int *code);

/* Queues a call that gets no answer and carries no deadline. It is lost if the connection breaks.
 * After a failure it was not sent. Errors: ENOTCONN, EINVAL, EMSGSIZE, ENOMEM. */
int weft_rpc_notify(weft_rpc_client *client, const char *method, const weft_bytes *request);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

weft_rpc_server *weft_rpc_server_create_sized(const struct weft_rpc_server_options *options,
                                              size_t size);
WEFT_SIZED weft_rpc_server *weft_rpc_server_create(const struct weft_rpc_server_options *options)
{
    return weft_rpc_server_create_sized(options, sizeof *options);
}

weft_rpc_client *weft_rpc_client_create_sized(const char *const *addresses, int count,
                                              const struct weft_rpc_client_options *options,
                                              size_t size);
WEFT_SIZED weft_rpc_client *weft_rpc_client_create(const char *const *addresses, int count,
                                                   const struct weft_rpc_client_options *options)
{
    return weft_rpc_client_create_sized(addresses, count, options, sizeof *options);
}

WEFT_API_END
