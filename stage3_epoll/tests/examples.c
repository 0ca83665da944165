#include <arpa/inet.h>
#include <handles.h>
#include <signal.h>

#define ANY_PORT " --listen 127.0.0.1:0 --workers 2"

/* Sends on one connection, and expects the same back. */
static void expect_echo(int port, const char *bytes, size_t size)
{
    char reply[64];
    int fd = tcp_connect(port);
    for (size_t i = 0; i < size; i++)
        ck_assert_int_eq(write(fd, bytes + i, 1), 1);
    ck_assert_int_eq(recv(fd, reply, size, MSG_WAITALL), size);
    ck_assert_mem_eq(reply, bytes, size);
    close(fd);
}

TEST_WITH_LIMIT(every_server_echoes, 30)
{
    const char *servers[] = {"bin/weft-echo --listen 127.0.0.1:0",
                             "bin/weft-frames --listen 127.0.0.1:0",
                             "stage3/raw_echo",
                             "stage3/raw_frames",
                             "stage3/raw_thread_per_connection",
                             "stage3/raw_poller_per_connection",
                             "stage3/raw_poller_per_thread",
                             "stage3/raw_shared_poller",
                             "stage3/fiber_per_connection"};
    for (int i = 0; i < COUNT(servers); i++) {
        struct server server = server_start("$TEST_BUILD/%s", servers[i]);
        for (int client = 0; client < 3; client++)
            expect_echo(server.port, "\0\2hi\0\0\0\1\0", 9);
        server_stop(&server, SIGKILL);
    }
}

TEST_WITH_LIMIT(the_programs_do_not_reuse_closed_standard_descriptors, 30)
{
    if (test_is_instrumented())
        skip_test("the tool's own files take the closed descriptors first");
    const char *programs[] = {"weft-echo", "weft-frames"};
    for (int i = 0; i < COUNT(programs); i++) {
        struct server server = server_start("$TEST_BUILD/bin/%s" ANY_PORT " <&- 2>&-", programs[i]);
        ck_assert_str_eq(
            run_command("readlink /proc/%d/fd/0 /proc/%d/fd/2", server.pid, server.pid).output,
            "/dev/null\n/dev/null\n");
        server_stop(&server, SIGKILL);
    }
}

TEST(weft_echo_drops_an_idle_client_and_names_bad_input)
{
    struct server server = server_start("$TEST_BUILD/bin/weft-echo --timeout 0.02" ANY_PORT);
    char byte;
    ck_assert_int_eq(read(tcp_connect(server.port), &byte, 1), 0);
    struct outcome busy =
        run_command("$TEST_BUILD/bin/weft-echo --listen 127.0.0.1:%d", server.port);
    ck_assert_int_eq(busy.status, 1);
    assert_contains(busy.output, "in use");
    ck_assert_int_eq(run_command("$TEST_BUILD/bin/weft-echo --timeout soon").status, 2);
    server_stop(&server, SIGKILL);
}

TEST(weft_frames_ends_only_the_connection_with_a_bad_frame)
{
    struct server server = server_start("$TEST_BUILD/bin/weft-frames --max 5" ANY_PORT);
    const char *bad[] = {"\0\6", "\0\5"};
    for (int i = 0; i < COUNT(bad); i++) {
        int fd = tcp_connect(server.port);
        char byte;
        ck_assert_int_eq(write(fd, bad[i], 2), 2);
        shutdown(fd, SHUT_WR);
        ck_assert_int_eq(read(fd, &byte, 1), 0);
    }
    struct outcome client = run_command(
        "printf 'one\\n\\ntwo' | $TEST_BUILD/bin/weft-frames --connect 127.0.0.1:%d", server.port);
    ck_assert_str_eq(client.output, "one\n\ntwo\n");
    const char *log = server_stop(&server, SIGKILL).output;
    assert_contains(log, "over the limit of 5 bytes");
    assert_contains(log, "cut short");
}

TEST(raw_accept_one_accepts)
{
    struct server server = server_start("$TEST_BUILD/stage3/raw_accept_one");
    char byte;
    ck_assert_int_eq(read(tcp_connect(server.port), &byte, 1), 0);
    assert_contains(server_stop(&server, 0).output, "accepted a connection");
}

TEST(udp_echo_answers_and_stops_on_a_signal)
{
    struct server server = server_start("$TEST_BUILD/stage3/udp_echo");
    struct sockaddr_in to = {AF_INET, htons(server.port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    char reply[8] = "";
    sendto(fd, "ping", 4, 0, (struct sockaddr *)&to, sizeof to);
    recv(fd, reply, sizeof reply - 1, 0);
    ck_assert_str_eq(reply, "ping");
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
}

TEST(the_small_examples_run)
{
    ck_assert_str_eq(run_command("$TEST_BUILD/stage3/ticker").output, "tick 1\ntick 2\ntick 3\n");
    assert_contains(run_command("$TEST_BUILD/stage3/offload").output, "the job gave 42");
    ck_assert_int_eq(run_command("$TEST_BUILD/stage3/selfcheck").status, 0);
}
