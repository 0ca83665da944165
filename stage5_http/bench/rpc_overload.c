/* One point of the RPC overload curve: rpc_overload waits|computes TIMES_CAPACITY
 *
 * Calls start at a fixed rate, however slow the answers are, and each has a deadline of 300 ms. The
 * server is a child process with one worker. Its handler either waits for 100 ms, so that the 128
 * handlers of a connection are the limit, or computes for 1 ms, so that the CPU is.
 *
 * Prints the calls that succeeded as a percentage of the server's capacity, and the milliseconds
 * from the end of the load until a new call has succeeded. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/deadline.h>
#include <weft/group.h>
#include <weft/rpc.h>

#define DEADLINE (300 * WEFT_MS)
#define WARM_UP (500 * WEFT_MS) /* until the queues have filled */
#define MEASURED WEFT_SECOND

enum { PAYLOAD = 1000 };

static bool computes;
static double capacity, offered; /* calls a second */
static char address[64];
static weft_rpc_client *client;
static weft_bytes *payload;
static weft_time measure_from;
static int useful;

static int work(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)request, (void)reply, (void)arg;
    if (!computes)
        return weft_sleep(100 * WEFT_MS);
    for (weft_time end = weft_after(WEFT_MS); weft_now() < end;)
        continue;
    return 0;
}

static void serve(void *pipe_end)
{
    weft_address bound;
    weft_rpc_server *server = weft_rpc_server_create(NULL);
    if (!server || weft_rpc_server_add(server, "work", work, NULL) < 0 ||
        weft_rpc_server_listen(server, "127.0.0.1:0", &bound) < 0 ||
        dprintf(*(int *)pipe_end, "127.0.0.1:%d", weft_address_port(&bound)) < 0)
        err(1, "cannot serve");
    weft_sleep(30 * WEFT_SECOND); /* the parent kills this process long before */
    exit(1);
}

static bool call(void)
{
    weft_scope scope = weft_timeout(DEADLINE);
    bool succeeded = weft_rpc_call(client, "work", payload, NULL, NULL) == 0;
    weft_scope_end(scope);
    return succeeded;
}

static void call_and_count(void *arg)
{
    (void)arg;
    useful += call() && weft_now() >= measure_from && weft_now() < measure_from + MEASURED;
}

static void load(void *arg)
{
    (void)arg;
    client = weft_rpc_client_create(&(const char *){address}, 1, NULL);
    payload = weft_bytes_create();
    weft_group *callers = weft_group_open();
    if (!client || !payload || !callers || weft_bytes_put(payload, (char[PAYLOAD]){0}, PAYLOAD) < 0)
        err(1, "cannot start");

    weft_time start = weft_now(), end = start + WARM_UP + MEASURED;
    measure_from = start + WARM_UP;
    for (int started = 0; weft_now() < end; weft_sleep(WEFT_MS))
        for (; started < offered * (double)(weft_now() - start) / WEFT_SECOND; started++)
            if (weft_group_spawn(callers, call_and_count, NULL, NULL) < 0)
                err(1, "cannot start a caller");
    while (!call() && weft_now() < end + 10 * WEFT_SECOND)
        continue;
    printf("%.0f %.0f\n", 100 * useful / (capacity * MEASURED / WEFT_SECOND),
           (double)(weft_now() - end) / WEFT_MS);
    weft_group_close(callers);
    weft_rpc_client_destroy(client);
    weft_bytes_destroy(payload);
}

int main(int argc, char **argv)
{
    double times = argc == 3 ? strtod(argv[2], NULL) : 0;
    if (!(times > 0 && times <= 100))
        errx(2, "usage: rpc_overload waits|computes TIMES_CAPACITY");
    computes = strcmp(argv[1], "computes") == 0;
    capacity = computes ? 1000 : 1280;
    offered = times * capacity;

    int ends[2];
    pid_t server = pipe(ends) == 0 ? fork() : -1;
    if (server == 0)
        _exit(weft_run(1, serve, &ends[1]) < 0);
    if (server < 0 || close(ends[1]) < 0 || read(ends[0], address, sizeof address - 1) <= 0)
        errx(1, "cannot start the server");
    int result = weft_run(1, load, NULL);
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    return result < 0;
}
