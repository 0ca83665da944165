/* The gateway's route: choosing an upstream, and what to do when one fails. */
#include "forward.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/log.h>
#include <weft/proxy.h>
#include <weft/scope.h>

WEFT_LOGGER(logger, "proxy");

struct upstream {
    char *address;
    _Atomic weft_time rests_until; /* 0 unless it was found dead */
};

struct proxy {
    weft_http_client *client;
    weft_time rest;
    atomic_uint turn;
    unsigned count;
    struct upstream upstreams[WEFT_PROXY_UPSTREAMS_MAX];
};

/* Lists the upstreams in the order to try them. Those that are well take turns to be first. Those
 * that rest come last, so a request fails only when every one has really been tried. */
static void order_upstreams(struct proxy *proxy, struct upstream *order[])
{
    unsigned well = 0, resting = proxy->count;
    struct upstream *found[WEFT_PROXY_UPSTREAMS_MAX];
    for (unsigned i = 0; i < proxy->count; i++) {
        struct upstream *upstream = &proxy->upstreams[i];
        weft_time until = upstream->rests_until;
        if (until && weft_now() < until)
            order[--resting] = upstream;
        else
            found[well++] = upstream;
    }
    unsigned turn = well > 1 ? atomic_fetch_add(&proxy->turn, 1) % well : 0;
    for (unsigned i = 0; i < well; i++)
        order[i] = found[(turn + i) % well];
}

static void log_failure(const struct upstream *upstream, enum exchange_failure failure, int error)
{
    weft_log_warn(logger, "%s %s: %s",
                  failure == FAILED_TO_CONNECT ? "cannot connect to" : "no response from",
                  upstream->address,
                  error == ENODATA ? "it closed the connection" : strerror(error));
}

static weft_http_response *ask_upstreams(struct proxy *proxy, const char *host,
                                         struct outgoing *outgoing, enum exchange_failure *failure)
{
    struct upstream *order[WEFT_PROXY_UPSTREAMS_MAX] = {0};
    order_upstreams(proxy, order);
    for (unsigned i = 0; i < WEFT_PROXY_UPSTREAMS_MAX && order[i]; i++) {
        struct upstream *upstream = order[i];
        outgoing->address = upstream->address;
        outgoing->host = *host                            ? host
                         : strchr(upstream->address, '/') ? "localhost"
                                                          : upstream->address;
        weft_http_response *response = exchange_run(proxy->client, outgoing, failure);
        if (response) {
            if (upstream->rests_until)
                upstream->rests_until = 0;
            return response;
        }
        if (weft_check() < 0 || *failure == FAILED_AT_SOURCE)
            break;
        log_failure(upstream, *failure, errno_get());
        if (*failure == FAILED_TO_CONNECT)
            upstream->rests_until = weft_after(proxy->rest);
        else if (*failure != FAILED_REPEATABLE)
            break;
    }
    return NULL;
}

static int relay(weft_http_request *request, struct proxy *proxy, weft_bytes *trailers)
{
    struct outgoing outgoing;
    if (forward_request(request, &outgoing, trailers) < 0)
        return -1;
    request_watch_client(request);
    enum exchange_failure failure = FAILED_FOR_GOOD;
    weft_http_response *response =
        ask_upstreams(proxy, weft_http_host(request), &outgoing, &failure);
    if (!response &&
        (failure == FAILED_AT_SOURCE || request->client_left || errno_get() == ENOBUFS))
        return -1; /* not the upstream's fault, and the server knows the status */
    if (!response)
        return weft_http_error(request, errno_get() == ETIMEDOUT ? 504 : 502);
    int result = forward_response(request, response);
    response_clear_fields(request); /* their text is the response's */
    weft_http_response_close(response);
    return result;
}

static int handle(weft_http_request *request, void *arg)
{
    if (request->status) /* middleware has answered, and has gone on all the same */
        return errno_result(EALREADY);
    if (forwards_left(request) == 0)
        return strcmp(weft_http_method(request), "OPTIONS") == 0
                   ? weft_http_respond(request, 204, NULL, NULL, 0)
                   : weft_http_error(request, 501);

    weft_bytes trailers = {.budget = request->arena.budget};
    int result = relay(request, arg, &trailers);
    request->body.trailers = NULL;
    bytes_release(&trailers);
    return result;
}

static void proxy_destroy(void *arg)
{
    struct proxy *proxy = arg;
    int error = errno_get();
    for (unsigned i = 0; i < proxy->count; i++)
        free(proxy->upstreams[i].address);
    weft_http_client_destroy(proxy->client);
    free(proxy);
    errno_set(error);
}

/* A name is looked up for each new connection, so only its form can be checked now. */
static bool is_upstream(const char *text)
{
    weft_address address;
    if (weft_address_parse(&address, text) == 0)
        return address.any.sa_family == AF_UNIX || weft_address_port(&address) > 0;
    struct span host;
    int port;
    return url_split_authority(span_of(text), &host, &port) && host.size > 0 && port > 0;
}

static int add_upstreams(struct proxy *proxy, const char *list)
{
    for (struct span member; http_list_next(&list, &member);) {
        if (proxy->count == WEFT_PROXY_UPSTREAMS_MAX)
            return errno_result(E2BIG);
        char *address = strndup(member.data, member.size);
        if (!address)
            return -1;
        proxy->upstreams[proxy->count++].address = address;
        if (!is_upstream(address))
            return errno_result(EINVAL);
    }
    return errno_result(proxy->count > 0 ? 0 : EINVAL);
}

int weft_http_route_proxy_sized(weft_http_router *router, const char *prefix, const char *upstreams,
                                const struct weft_proxy_options *given, size_t given_size)
{
    struct weft_proxy_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return -1;
    if (options.rest < 0 || prefix[0] != '/')
        return errno_result(EINVAL);
    struct proxy *proxy = calloc(1, sizeof *proxy);
    if (!proxy)
        return -1;
    proxy->rest = options.rest ?: 5 * WEFT_SECOND;
    proxy->client = weft_http_client_create(&(struct weft_http_client_options){
        .connect_timeout = options.connect_timeout ?: 5 * WEFT_SECOND, .timeout = options.timeout});

    int length = (int)strlen(prefix);
    length -= prefix[length - 1] == '/';
    char *pattern;
    if (!proxy->client || add_upstreams(proxy, upstreams) < 0 ||
        asprintf(&pattern, "%.*s/*", length, prefix) < 0) {
        proxy_destroy(proxy);
        return -1;
    }
    /* One route is for all below the prefix, and owns the gateway. Another is for the prefix. */
    struct weft_http_route_options route = {.max_body = options.max_body ?: WEFT_HTTP_UNLIMITED,
                                            .destroy = proxy_destroy,
                                            .timeout = WEFT_FOREVER};
    int result = weft_http_route_with(router, pattern, handle, proxy, &route);
    if (result == 0 && length > 0) {
        pattern[length] = '\0';
        route.destroy = NULL;
        result = weft_http_route_with(router, pattern, handle, proxy, &route);
    }
    free(pattern);
    return result;
}
