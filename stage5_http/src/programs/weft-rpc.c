/* Tries RPC from a shell: a server with a few methods on text, and a client for any method. */
#include "../../../stage3_epoll/src/programs/flags.h"
#include "../service/service.h"

#include <errno.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/log.h>
#include <weft/rpc.h>

WEFT_LOGGER(logger, "rpc.demo");

enum { DAY_MS = 86400000, BAD_REQUEST = 1 };

static const char *address = "127.0.0.1:7070";
static int workers, max_calls, silence_ms, grace_ms = 10000, timeout_ms = 30000;
static int max_connections, connection_mib, server_mib;
static bool notify, verbose;
static int status;

static const char usage[] = "usage: weft-rpc serve [FLAG]...\n"
                            "       weft-rpc call [FLAG]... SERVER[,SERVER...] METHOD [TEXT]\n"
                            "Methods of serve: echo TEXT, sleep MS, fail TEXT, log TEXT, pid.\n"
                            "A TEXT of - is read from standard input.";

static const struct flag flags[] = {
    {"--listen", "HOST:PORT", "serve: the address (127.0.0.1:7070)", take_text, .target = &address},
    {"--workers", "N", "serve: how many threads (one for each CPU)", take_int, .target = &workers,
     .max = WEFT_WORKERS_MAX},
    {"--max-calls", "N", "serve: handlers at once for one connection (128)", take_int,
     .target = &max_calls, .max = 1000000},
    {"--max-connections", "N", "serve: clients at once (4096)", take_int,
     .target = &max_connections, .max = 1000000},
    {"--connection-memory", "MIB", "serve: for one client's requests and answers (64)", take_int,
     .target = &connection_mib, .min = WEFT_RPC_BYTES_MIN >> 20, .max = 1000000},
    {"--memory", "MIB", "serve: for those of all clients (256)", take_int, .target = &server_mib,
     .min = WEFT_RPC_BYTES_MIN >> 20, .max = 1000000},
    {"--grace", "MS", "serve: the wait for calls after SIGTERM (10000)", take_int,
     .target = &grace_ms, .max = DAY_MS},
    {"--timeout", "MS", "call: give up after this long (30000; 0: never)", take_int,
     .target = &timeout_ms, .max = DAY_MS},
    {"--notify", NULL, "call: wait for no answer", take_switch, .target = &notify},
    {"--silence", "MS", "drop a peer that sends nothing for this long (10000)", take_int,
     .target = &silence_ms, .max = DAY_MS},
    {"--verbose", NULL, "log each connection and call", take_switch, .target = &verbose},
    {0},
};

static int do_echo(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)arg;
    return weft_bytes_put(reply, weft_bytes_data(request), weft_bytes_size(request));
}

static int do_fail(weft_bytes *request, weft_bytes *reply, void *arg)
{
    return do_echo(request, reply, arg) < 0 ? -1 : BAD_REQUEST;
}

static int do_log(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)reply, (void)arg;
    weft_log_info(logger, "%.*s", (int)weft_bytes_size(request),
                  (const char *)weft_bytes_data(request));
    return 0;
}

static int do_pid(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)request, (void)arg;
    char text[16];
    return weft_bytes_put(reply, text, snprintf(text, sizeof text, "%d", getpid()));
}

static int do_sleep(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)arg;
    static const char message[] = "sleep takes milliseconds, up to a day";
    char text[16] = "", *end;
    if (weft_bytes_size(request) < sizeof text)
        weft_bytes_get(request, text, weft_bytes_size(request));
    long ms = strtol(text, &end, 10);
    if (end == text || *end || ms < 0 || ms > DAY_MS)
        return weft_bytes_put(reply, message, strlen(message)) < 0 ? -1 : BAD_REQUEST;
    weft_log_info(logger, "sleeping for %ld ms", ms);
    return weft_sleep(ms * WEFT_MS);
}

static int listen_at(void *server, const char *wanted, weft_address *bound)
{
    return weft_rpc_server_listen(server, wanted, bound);
}

static void serve(void *arg)
{
    (void)arg;
    struct weft_rpc_server_options options = {.max_calls = max_calls,
                                              .silence = silence_ms * WEFT_MS,
                                              .max_connections = max_connections,
                                              .max_connection_bytes = (size_t)connection_mib << 20,
                                              .max_bytes = (size_t)server_mib << 20};
    weft_rpc_server *server = weft_rpc_server_create(&options);
    if (!server || weft_rpc_server_add(server, "echo", do_echo, NULL) < 0 ||
        weft_rpc_server_add(server, "fail", do_fail, NULL) < 0 ||
        weft_rpc_server_add(server, "log", do_log, NULL) < 0 ||
        weft_rpc_server_add(server, "pid", do_pid, NULL) < 0 ||
        weft_rpc_server_add(server, "sleep", do_sleep, NULL) < 0)
        err(1, "cannot start");
    status = service_run(&(struct service){&address, 1, NULL, listen_at, .arg = server}) < 0;
    if (weft_rpc_server_shutdown(server, grace_ms * WEFT_MS) < 0)
        weft_log_warn(logger, "cut off the calls that were left after %d ms", grace_ms);
    weft_rpc_server_destroy(server);
}

static const char *servers[WEFT_RPC_SERVERS_MAX], *method;
static int server_count;

/* `bytes` holds the request, and then the reply. */
static void call(void *bytes)
{
    struct weft_rpc_client_options options = {.silence = silence_ms * WEFT_MS};
    weft_rpc_client *client = weft_rpc_client_create(servers, server_count, &options);
    int code = 0, result = -1;
    weft_scope scope = weft_timeout(timeout_ms ? timeout_ms * WEFT_MS : WEFT_FOREVER);
    if (client)
        result = notify ? weft_rpc_notify(client, method, bytes)
                        : weft_rpc_call(client, method, bytes, bytes, &code);
    weft_scope_end(scope);

    const char *reply = weft_bytes_data(bytes);
    size_t size = weft_bytes_size(bytes);
    status = result < 0;
    if (result < 0 && errno == EREMOTE)
        weft_log_error(logger, "remote error %d: %.*s", code, (int)size, reply); /* escapes it */
    else if (result < 0)
        warnx("%s: %s", method, errno == ENOTCONN ? "no server is up" : strerror(errno));
    else if (!notify && (fwrite(reply, 1, size, stdout) != size ||
                         (size && isatty(STDOUT_FILENO) && putchar('\n') < 0) || fflush(stdout)))
        err(1, "standard output");
    weft_rpc_client_destroy(client);
}

/* Takes one byte more than the limit from standard input, so that the call refuses it. */
static int read_request(weft_bytes *bytes, const char *text)
{
    if (strcmp(text, "-") != 0)
        return weft_bytes_put(bytes, text, strlen(text));
    void *room = weft_bytes_reserve(bytes, WEFT_RPC_PAYLOAD_MAX + 1);
    if (!room)
        return -1;
    weft_bytes_commit(bytes, fread(room, 1, WEFT_RPC_PAYLOAD_MAX + 1, stdin));
    return ferror(stdin) ? -1 : 0;
}

static void run_call(char *list, const char *text)
{
    for (char *server; (server = strsep(&list, ","));) {
        if (!*server || server_count == WEFT_RPC_SERVERS_MAX)
            errx(2, "give 1 to 256 servers, with commas between; try --help");
        servers[server_count++] = server;
    }
    weft_bytes *bytes = weft_bytes_create();
    if (!bytes || read_request(bytes, text) < 0 || weft_run(1, call, bytes) < 0) {
        warn("%s", method);
        status = 1;
    }
    weft_bytes_destroy(bytes);
}

int main(int argc, char **argv)
{
    char **words = parse_flags(argc, argv, usage, flags, 4);
    if (verbose)
        weft_logger_set_level(weft_logger_get("rpc"), WEFT_LOG_DEBUG);
    if (words[0] && strcmp(words[0], "serve") == 0 && !words[1]) {
        prepare_server_process();
        if (weft_run(workers, serve, NULL) < 0)
            err(1, "cannot start");
    } else if (words[0] && strcmp(words[0], "call") == 0 && words[1] && words[2]) {
        prepare_process();
        method = words[2];
        run_call(words[1], words[3] ? words[3] : "");
    } else {
        errx(2, "expected serve, or call SERVER METHOD [TEXT]; try --help");
    }
    return status;
}
