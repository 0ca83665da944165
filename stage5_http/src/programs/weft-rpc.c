/* Tries RPC from a shell: a server with a few methods on text, and a client for any method. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/deadline.h>
#include <weft/log.h>
#include <weft/rpc.h>
#include <weft/signals.h>

WEFT_LOGGER(logger, "rpc.demo");

enum { DAY_MS = 86400000, BAD_REQUEST = 1 };

static const char usage[] =
    "usage: weft-rpc serve [--listen HOST:PORT] [--workers N] [--max-calls N] [--grace MS]\n"
    "       weft-rpc call [--timeout MS] [--notify] SERVER[,SERVER...] METHOD [TEXT]\n"
    "Both take --silence MS and --verbose. A TEXT of - is read from standard input.\n"
    "Methods of serve: echo TEXT, sleep MS, fail TEXT, log TEXT, pid.\n";

static const char *address = "127.0.0.1:7070";
static int workers, max_calls, silence_ms, grace_ms = 10000, timeout_ms = 30000;
static bool notify;
static int status;

static void complain(const char *what, const char *why)
{
    fprintf(stderr, "weft-rpc: %s: %s\n", what, why);
    status = 1;
}

/* Returns -1 unless the text is a whole number from 0 to `most`. */
static int number(const char *text, int most)
{
    char *end;
    long value = strtol(text, &end, 10);
    return end == text || *end || value < 0 || value > most ? -1 : (int)value;
}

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
    char text[16] = "";
    if (weft_bytes_size(request) < sizeof text)
        weft_bytes_get(request, text, weft_bytes_size(request));
    int ms = number(text, DAY_MS);
    if (ms < 0)
        return weft_bytes_put(reply, message, strlen(message)) < 0 ? -1 : BAD_REQUEST;
    weft_log_info(logger, "sleeping for %d ms", ms);
    return weft_sleep(ms * WEFT_MS);
}

static void serve(void *arg)
{
    (void)arg;
    struct weft_rpc_server_options options = {.max_calls = max_calls,
                                              .silence = silence_ms * WEFT_MS};
    weft_signals *signals = weft_signals_open((int[]){SIGINT, SIGTERM}, 2);
    weft_rpc_server *server = signals ? weft_rpc_server_create(&options) : NULL;
    weft_address bound;
    char text[WEFT_ADDRESS_TEXT_MAX];
    if (!server || weft_rpc_server_add(server, "echo", do_echo, NULL) < 0 ||
        weft_rpc_server_add(server, "fail", do_fail, NULL) < 0 ||
        weft_rpc_server_add(server, "log", do_log, NULL) < 0 ||
        weft_rpc_server_add(server, "pid", do_pid, NULL) < 0 ||
        weft_rpc_server_add(server, "sleep", do_sleep, NULL) < 0 ||
        weft_rpc_server_listen(server, address, &bound) < 0) {
        complain(address, strerror(errno));
    } else {
        printf("listening on %s\n", weft_address_format(&bound, text));
        fflush(stdout);
        if (weft_signals_wait(signals) < 0)
            complain("cannot wait for a signal", strerror(errno));
        if (weft_rpc_server_shutdown(server, grace_ms * WEFT_MS) < 0)
            weft_log_warn(logger, "cut off the calls that were left after %d ms", grace_ms);
    }
    weft_rpc_server_destroy(server);
    weft_signals_close(signals);
}

struct command {
    const char *servers[WEFT_RPC_SERVERS_MAX];
    int count;
    const char *method;
    weft_bytes *bytes; /* the request, and then the reply */
};

static void call(void *arg)
{
    struct command *command = arg;
    weft_bytes *bytes = command->bytes;
    struct weft_rpc_client_options options = {.silence = silence_ms * WEFT_MS};
    weft_rpc_client *client = weft_rpc_client_create(command->servers, command->count, &options);
    int code = 0, result = -1;
    weft_scope scope = weft_timeout(timeout_ms ? timeout_ms * WEFT_MS : WEFT_FOREVER);
    if (client)
        result = notify ? weft_rpc_notify(client, command->method, bytes)
                        : weft_rpc_call(client, command->method, bytes, bytes, &code);
    weft_scope_end(scope);

    const char *reply = weft_bytes_data(bytes);
    size_t size = weft_bytes_size(bytes);
    if (result < 0 && errno == EREMOTE) {
        weft_log_error(logger, "remote error %d: %.*s", code, (int)size, reply); /* escapes it */
        status = 1;
    } else if (result < 0) {
        complain(command->method, errno == ENOTCONN ? "no server is up" : strerror(errno));
    } else if (!notify &&
               (fwrite(reply, 1, size, stdout) != size ||
                (size && isatty(STDOUT_FILENO) && putchar('\n') < 0) || fflush(stdout))) {
        complain("standard output", strerror(errno));
    }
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

static _Noreturn void bad_usage(const char *problem, const char *word)
{
    fprintf(stderr, "weft-rpc: %s%s (try --help)\n", problem, word);
    exit(2);
}

static void run_call(char *servers, const char *method, const char *text)
{
    struct command command = {.method = method};
    for (char *server; (server = strsep(&servers, ","));) {
        if (!*server || command.count == WEFT_RPC_SERVERS_MAX)
            bad_usage("give 1 to 256 servers, with commas between", "");
        command.servers[command.count++] = server;
    }
    command.bytes = weft_bytes_create();
    if (!command.bytes || read_request(command.bytes, text) < 0 || weft_run(1, call, &command) < 0)
        complain(method, strerror(errno));
    weft_bytes_destroy(command.bytes);
}

static int option_number(int most)
{
    int value = number(optarg, most);
    if (value < 0)
        bad_usage("not a number in range: ", optarg);
    return value;
}

static void read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'},
        {"workers", required_argument, NULL, 'w'},
        {"max-calls", required_argument, NULL, 'm'},
        {"grace", required_argument, NULL, 'g'},
        {"silence", required_argument, NULL, 's'},
        {"timeout", required_argument, NULL, 't'},
        {"notify", no_argument, NULL, 'n'},
        {"verbose", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'l':
            address = optarg;
            break;
        case 'w':
            workers = option_number(WEFT_WORKERS_MAX);
            break;
        case 'm':
            max_calls = option_number(1000000);
            break;
        case 'g':
            grace_ms = option_number(DAY_MS);
            break;
        case 's':
            silence_ms = option_number(DAY_MS);
            break;
        case 't':
            timeout_ms = option_number(DAY_MS);
            break;
        case 'n':
            notify = true;
            break;
        case 'v':
            weft_logger_set_level(weft_logger_get("rpc"), WEFT_LOG_DEBUG);
            break;
        case 'h':
            fputs(usage, stdout);
            exit(0);
        default:
            exit(2); /* getopt has said why */
        }
    }
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    char **words = argv + optind;
    int count = argc - optind;
    if (count == 1 && strcmp(words[0], "serve") == 0) {
        if (weft_run(workers, serve, NULL) < 0)
            complain("cannot start", strerror(errno));
    } else if ((count == 3 || count == 4) && strcmp(words[0], "call") == 0) {
        run_call(words[1], words[2], count == 4 ? words[3] : "");
    } else {
        bad_usage("expected serve, or call SERVER METHOD [TEXT]", "");
    }
    return status;
}
