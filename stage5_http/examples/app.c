/* A small shop: the three kinds of route that most services have.
 *
 *     build/stage5/app --listen 127.0.0.1:8080
 *     curl 'localhost:8080/items/7?count=3'     JSON from parameters
 *     curl localhost:8080/offers/7              two upstreams at once, under one deadline
 *     curl 'localhost:8080/offers/7?delay=900'  one of them too slow: its part is null
 *     curl localhost:8080/primes/5000000        computing, while the workers go on serving
 *
 * So that it runs alone, the program is also its own two upstreams, /price and /stock. So that it
 * needs only libc, it prints its JSON itself. For a real service, start from the folder shop/.
 */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/weft.h>

#define OFFER_DEADLINE (500 * WEFT_MS)
enum { ID_MAX = 1000000, COUNT_MAX = 1000, DELAY_MS_MAX = 5000, PRIMES_MAX = 10000000 };

static weft_http_client *client;
static char own_address[WEFT_ADDRESS_TEXT_MAX];
static int exit_status = 1;

/* A number from 0 to `max`, `absent` if there is no text, or else -1. */
static long number(const char *text, long absent, long max)
{
    if (!text)
        return absent;
    char *end;
    long value = strtol(text, &end, 10);
    return end == text || *end || value < 0 || value > max ? -1 : value;
}

static int refuse(weft_http_request *request, const char *name, long max)
{
    weft_http_set_header(request, "Content-Type", "application/json");
    char json[128];
    int size = snprintf(json, sizeof json, "{\"error\":\"%s must be 0 to %ld\"}\n", name, max);
    return weft_http_respond(request, 400, NULL, json, size);
}

static int begin_json(weft_http_request *request, int status)
{
    return weft_http_begin(request, status, "application/json", WEFT_HTTP_UNKNOWN_LENGTH);
}

static long price_of(long id)
{
    return 100 + id % 900;
}

static int item(weft_http_request *request, void *arg)
{
    (void)arg;
    long id = number(weft_http_param(request, "id"), -1, ID_MAX);
    long count = number(weft_http_query(request, "count"), 1, COUNT_MAX);
    if (id < 0)
        return refuse(request, "id", ID_MAX);
    if (count < 0)
        return refuse(request, "count", COUNT_MAX);
    if (begin_json(request, 200) < 0)
        return -1;
    return weft_http_printf(request, "{\"id\":%ld,\"count\":%ld,\"total\":%ld}\n", id, count,
                            count * price_of(id));
}

/* ---- Fan-out ---- */

static int price(weft_http_request *request, void *arg)
{
    (void)arg;
    long id = number(weft_http_param(request, "id"), -1, ID_MAX);
    return id < 0 ? refuse(request, "id", ID_MAX)
                  : weft_http_text(request, 200, "%ld", price_of(id));
}

static int stock(weft_http_request *request, void *arg)
{
    (void)arg;
    long id = number(weft_http_param(request, "id"), -1, ID_MAX);
    long delay = number(weft_http_query(request, "delay"), 0, DELAY_MS_MAX);
    if (id < 0)
        return refuse(request, "id", ID_MAX);
    if (delay < 0)
        return refuse(request, "delay", DELAY_MS_MAX);
    return weft_sleep(delay * WEFT_MS) < 0 ? -1 : weft_http_text(request, 200, "%ld", id % 12);
}

struct question {
    char url[256];
    char answer[24]; /* JSON: a number, or null */
};

/* There is no timeout here: the deadline comes with the group. */
static void ask(void *arg)
{
    struct question *question = arg;
    weft_http_response *response = weft_http_fetch(client, question->url, NULL);
    if (response && weft_http_response_status(response) == 200) {
        long value = number(weft_http_response_body(response, NULL), -1, ID_MAX);
        if (value >= 0)
            snprintf(question->answer, sizeof question->answer, "%ld", value);
    }
    weft_http_response_close(response);
}

static int offer(weft_http_request *request, void *arg)
{
    (void)arg;
    long id = number(weft_http_param(request, "id"), -1, ID_MAX);
    long delay = number(weft_http_query(request, "delay"), 0, DELAY_MS_MAX);
    if (id < 0)
        return refuse(request, "id", ID_MAX);
    if (delay < 0)
        return refuse(request, "delay", DELAY_MS_MAX);
    struct question cost = {.answer = "null"}, left = {.answer = "null"};
    snprintf(cost.url, sizeof cost.url, "http://%s/price/%ld", own_address, id);
    snprintf(left.url, sizeof left.url, "http://%s/stock/%ld?delay=%ld", own_address, id, delay);

    weft_scope scope = weft_timeout(OFFER_DEADLINE);
    weft_group *group = weft_group_open();
    if (group) {
        weft_group_spawn(group, ask, &cost, NULL);
        weft_group_spawn(group, ask, &left, NULL);
        weft_group_close(group); /* whatever happened, both have ended now */
    }
    weft_scope_end(scope);

    if (begin_json(request, 200) < 0)
        return -1;
    return weft_http_printf(request, "{\"id\":%ld,\"price\":%s,\"stock\":%s}\n", id, cost.answer,
                            left.answer);
}

/* ---- Computing ---- */

struct prime_job {
    long below, count;
};

/* On a worker this would hold up every connection there, since it never waits. */
static void count_primes(void *arg)
{
    struct prime_job *job = arg;
    for (long candidate = 2; candidate < job->below; candidate++) {
        long divisor = 2;
        while (divisor * divisor <= candidate && candidate % divisor != 0)
            divisor++;
        job->count += divisor * divisor > candidate;
    }
}

static int primes(weft_http_request *request, void *arg)
{
    (void)arg;
    struct prime_job job = {.below = number(weft_http_param(request, "below"), -1, PRIMES_MAX)};
    if (job.below < 0)
        return refuse(request, "below", PRIMES_MAX);
    if (weft_offload(count_primes, &job) < 0)
        return weft_http_error(request, 503);
    if (begin_json(request, 200) < 0)
        return -1;
    return weft_http_printf(request, "{\"below\":%ld,\"primes\":%ld}\n", job.below, job.count);
}

/* ---- The program ---- */

static weft_http_router *make_routes(void)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "GET /items/:id", item, NULL);
    weft_http_route(router, "GET /offers/:id", offer, NULL);
    weft_http_route(router, "GET /primes/:below", primes, NULL);
    weft_http_route(router, "GET /price/:id", price, NULL);
    weft_http_route(router, "GET /stock/:id", stock, NULL);
    return router;
}

static void serve(void *address)
{
    weft_signals *signals = weft_signals_open((int[]){SIGINT, SIGTERM}, 2);
    client = weft_http_client_create(NULL);
    weft_http_server *server = weft_http_server_create(make_routes(), NULL);
    weft_address bound;
    if (signals && client && server && weft_http_server_listen(server, address, &bound) == 0) {
        printf("listening on http://%s\n", weft_address_format(&bound, own_address));
        fflush(stdout);
        if (weft_signals_wait(signals) < 0)
            perror("app: cannot wait for a signal");
        else
            exit_status = 0;
        weft_http_server_shutdown(server, WEFT_HTTP_DEFAULT_GRACE);
    } else {
        fprintf(stderr, "app: cannot serve on %s: %s\n", (char *)address, strerror(errno));
    }
    weft_http_server_destroy(server);
    weft_http_client_destroy(client);
    weft_signals_close(signals);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'}, {"workers", required_argument, NULL, 'w'}, {0}};
    char *address = "127.0.0.1:8080";
    long workers = 0;
    int option;
    while ((option = getopt_long(argc, argv, ":", options, NULL)) == 'l' || option == 'w') {
        if (option == 'l')
            address = optarg;
        else
            workers = number(optarg, 0, WEFT_WORKERS_MAX);
    }
    if (option != -1 || optind < argc || workers < 0) {
        fputs("usage: app [--listen HOST:PORT] [--workers N]\n", stderr);
        return 2;
    }
    if (weft_run(workers, serve, address) < 0)
        perror("app");
    return exit_status;
}
