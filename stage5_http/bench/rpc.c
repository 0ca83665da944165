/* RPC calls per second: 64 bytes echoed over one loopback connection, with both ends in this
 * process and default options. */
#include <bench.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/group.h>
#include <weft/rpc.h>

enum { CALLS = 32000, PAYLOAD = 64 };

static weft_rpc_client *client;

static void must(bool ok)
{
    if (!ok) {
        perror("rpc");
        exit(1);
    }
}

static int echo(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)arg;
    return weft_bytes_put(reply, weft_bytes_data(request), weft_bytes_size(request));
}

static void make_calls(void *callers)
{
    weft_bytes *bytes = weft_bytes_create();
    must(bytes && weft_bytes_put(bytes, (char[PAYLOAD]){0}, PAYLOAD) == 0);
    for (int i = 0; i < CALLS / *(int *)callers; i++)
        must(!weft_rpc_call(client, "echo", bytes, bytes, NULL) &&
             weft_bytes_size(bytes) == PAYLOAD);
    weft_bytes_destroy(bytes);
}

static double sample(void *callers)
{
    double start = bench_now();
    weft_group *group = weft_group_open();
    for (int i = 0; i < *(int *)callers; i++)
        must(group && weft_group_spawn(group, make_calls, callers, NULL) == 0);
    must(weft_group_close(group) == 0);
    return CALLS * 1e9 / (bench_now() - start);
}

static void run(void *arg)
{
    (void)arg;
    weft_address bound;
    char text[WEFT_ADDRESS_TEXT_MAX];
    weft_rpc_server *server = weft_rpc_server_create(NULL);
    must(server && weft_rpc_server_add(server, "echo", echo, NULL) == 0 &&
         weft_rpc_server_listen(server, "127.0.0.1:0", &bound) == 0);
    client = weft_rpc_client_create(&(const char *){weft_address_format(&bound, text)}, 1, NULL);
    must(client != NULL);
    for (int callers = 1; callers <= 64; callers *= 8) {
        snprintf(text, sizeof text, "rpc/weft-%d-workers-%d-callers", weft_worker_count(), callers);
        bench_sample(text, "calls/s", sample, &callers);
    }
    weft_rpc_client_destroy(client);
    weft_rpc_server_destroy(server);
}

int main(void)
{
    must(weft_run(1, run, NULL) == 0 && weft_run(2, run, NULL) == 0);
    return 0;
}
