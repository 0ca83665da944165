/* One point of the RPC overload curve: rpc_overload waits|computes [CLIENTS] TIMES_CAPACITY
 *
 * The handler either waits for 100 ms, so that the 128 handlers of a connection are the limit, or
 * computes for 1 ms, so that the CPU is. The calls go through each client in turn, and each client
 * has its own connection. overload.h describes the load and the output. */
#include "overload.h"

#include <string.h>
#include <weft/rpc.h>

enum { PAYLOAD = 1000, CLIENTS_MAX = 1000 };

static bool computes;
static weft_rpc_client *clients[CLIENTS_MAX];
static long client_count, calls;
static weft_bytes *payload;

static int work(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)request, (void)reply, (void)arg;
    if (!computes)
        return weft_sleep(100 * WEFT_MS);
    compute_for(WEFT_MS);
    return 0;
}

static int serve(weft_address *bound)
{
    weft_rpc_server *server = weft_rpc_server_create(NULL);
    if (!server || weft_rpc_server_add(server, "work", work, NULL) < 0)
        return -1;
    return weft_rpc_server_listen(server, "127.0.0.1:0", bound);
}

static int make_client(const char *address)
{
    for (int i = 0; i < client_count; i++)
        if (!(clients[i] = weft_rpc_client_create(&address, 1, NULL)))
            return -1;
    payload = weft_bytes_create();
    return payload ? weft_bytes_put(payload, (char[PAYLOAD]){0}, PAYLOAD) : -1;
}

static bool call(void)
{
    return weft_rpc_call(clients[calls++ % client_count], "work", payload, NULL, NULL) == 0;
}

static void destroy_client(void)
{
    for (int i = 0; i < client_count; i++)
        weft_rpc_client_destroy(clients[i]);
    weft_bytes_destroy(payload);
}

int main(int argc, char **argv)
{
    double times = argc == 3 || argc == 4 ? strtod(argv[argc - 1], NULL) : 0;
    client_count = argc == 4 ? strtol(argv[2], NULL, 10) : 1;
    if (!(times > 0 && times <= 100) || client_count < 1 || client_count > CLIENTS_MAX)
        errx(2, "usage: rpc_overload waits|computes [CLIENTS] TIMES_CAPACITY");
    computes = strcmp(argv[1], "computes") == 0;
    return run_experiment(&(struct experiment){.capacity = computes ? 1000 : 1280,
                                               .times = times,
                                               .serve = serve,
                                               .connect = make_client,
                                               .call = call,
                                               .disconnect = destroy_client});
}
