/* Servers inside the test's own process, for clients and gateways to talk to. Use them on fibers.
 */
#pragma once

#include <fibers.h>
#include <stdatomic.h>
#include <weft/deadline.h>
#include <weft/http_client.h>
#include <weft/http_server.h>

struct site {
    weft_http_server *server;
    char address[WEFT_ADDRESS_TEXT_MAX];
};

struct site site_start(weft_http_router *router);

/* The text lasts until the test ends. */
const char *url_of(const char *scheme, const char *address, const char *path);

/* A handler that sends the request's body back as it comes. */
int stream_back(weft_http_request *request, void *arg);

/* A server that reads request heads and gives the next of its replies to each, byte for byte.
 * After a reply that ends in HANG_UP it closes the connection. */
#define HANG_UP "\f"
struct actor {
    weft_tcp_server *server;
    char address[WEFT_ADDRESS_TEXT_MAX];
    const char *const *replies;
    atomic_int requests;
    char last_head[2048];
};

void actor_start(struct actor *actor, const char *const *replies);

/* Asserts a fetch's status and, unless `body` is NULL, its body. */
void assert_fetches(weft_http_client *client, const char *url,
                    const struct weft_http_fetch_options *options, int status, const char *body);

/* Sends 16 MiB to a stream_back handler, more than the sockets hold, and checks what returns. */
void assert_long_echo(weft_http_client *client, const char *url, bool sized);
