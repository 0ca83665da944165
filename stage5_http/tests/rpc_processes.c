/* RPC against real servers that die or freeze, and the programs. */
#include <fibers.h>
#include <signal.h>
#include <weft/deadline.h>
#include <weft/log.h>
#include <weft/rpc.h>

#define SERVE "$TEST_BUILD/bin/weft-rpc serve --listen 127.0.0.1:0 --workers 2"
#define CALL "$TEST_BUILD/bin/weft-rpc call 127.0.0.1:%d "

enum { CALLS = 8 };

static struct server servers[2];
static weft_rpc_client *client;
static int blow, resets;

/* How many sleeps a server has begun, by its log. */
static int sleeps(const struct server *server)
{
    FILE *log = fopen(server->log, "r");
    ck_assert_ptr_nonnull(log);
    int count = 0;
    for (char line[512]; fgets(line, sizeof line, log);)
        count += strstr(line, "sleeping for") != NULL;
    fclose(log);
    return count;
}

static pid_t who_answers(void)
{
    weft_bytes *reply = weft_bytes_create();
    ck_assert_int_eq(weft_rpc_call(client, "pid", NULL, reply, NULL), 0);
    weft_bytes_put(reply, "", 1);
    pid_t pid = (pid_t)strtol(weft_bytes_data(reply), NULL, 10);
    weft_bytes_destroy(reply);
    return pid;
}

static void call_sleep(void *arg)
{
    (void)arg;
    weft_bytes *request = weft_bytes_create();
    weft_bytes_put(request, "600000", 6);
    ck_assert_int_eq(weft_rpc_call(client, "sleep", request, NULL, NULL), -1);
    ck_assert(errno == ECONNRESET || errno == ECANCELED);
    resets += errno == ECONNRESET;
    weft_bytes_destroy(request);
}

static void lose_first_server(void)
{
    char text[2][32];
    for (int i = 0; i < 2; i++)
        snprintf(text[i], sizeof text[i], "127.0.0.1:%d", servers[i].port);
    /* After a kill, silence must not be what ends the calls. */
    struct weft_rpc_client_options options = {.silence = (blow == SIGSTOP ? 1 : 600) * WEFT_SECOND};
    client = weft_rpc_client_create((const char *[]){text[0], text[1]}, 2, &options);
    for (pid_t first = who_answers(); who_answers() == first;)
        ;
    weft_fiber *callers[CALLS];
    for (int i = 0; i < CALLS; i++)
        callers[i] = spawn(call_sleep, NULL);
    while (sleeps(&servers[0]) + sleeps(&servers[1]) < CALLS)
        weft_sleep(5 * WEFT_MS);
    ck_assert_int_eq(sleeps(&servers[0]), CALLS / 2);

    ck_assert_int_eq(kill(servers[0].pid, blow), 0);
    while (resets < CALLS / 2)
        weft_sleep(5 * WEFT_MS);
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(who_answers(), servers[1].pid);
    if (blow == SIGSTOP) {
        ck_assert_int_eq(kill(servers[0].pid, SIGCONT), 0);
        while (who_answers() != servers[0].pid)
            weft_sleep(5 * WEFT_MS);
    }
    for (int i = 0; i < CALLS; i++) {
        weft_cancel(callers[i]);
        join(callers[i]);
    }
    ck_assert_int_eq(resets, CALLS / 2); /* the survivor's calls were left alone */
    weft_rpc_client_destroy(client);
}

static void survive(int signo)
{
    weft_logger_set_level(weft_logger_get("rpc"), WEFT_LOG_OFF);
    blow = signo;
    for (int i = 0; i < 2; i++)
        servers[i] = server_start(SERVE);
    run_on_fibers(1, lose_first_server);
    server_stop(&servers[0], SIGKILL);
    ck_assert_int_eq(server_stop(&servers[1], SIGTERM).status, 0);
    ck_assert_int_eq(sleeps(&servers[0]) + sleeps(&servers[1]), CALLS); /* none ran twice */
}

TEST(rpc_survives_a_killed_server)
{
    survive(SIGKILL);
}

TEST(rpc_survives_a_stopped_server)
{
    survive(SIGSTOP);
}

static void expect(struct outcome outcome, int status, const char *part)
{
    assert_contains(outcome.output, part);
    ck_assert_int_eq(outcome.status, status);
}

TEST_WITH_LIMIT(rpc_program, 30)
{
    struct server server = server_start(SERVE);
    int port = server.port;
    expect(run_command(CALL "echo hello", port), 0, "hello");
    expect(run_command("echo piped | " CALL "echo -", port), 0, "piped\n");
    expect(run_command(CALL "fail 'a\nb'", port), 1, "remote error 1: a\\");
    expect(run_command(CALL "nope", port), 1, "no such method: nope");
    expect(run_command(CALL "sleep 600000 --timeout 20", port), 1, "timed out");
    expect(run_command(CALL "--timeout soon echo", port), 2, "soon");
    ck_assert_int_eq(run_command(CALL "--notify log one-way", port).status, 0);
    expect(server_stop(&server, SIGTERM), 0, "one-way");
}

TEST(rpc_example)
{
    expect(run_command("$TEST_BUILD/stage5/rpc"), 0, "84 / 2 = 42\nerror 1: division by zero\n");
}
