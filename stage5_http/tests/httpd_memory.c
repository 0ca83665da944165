/* weft-httpd gives back what a crowd made it take. */
#include <harness.h>
#include <signal.h>
#include <sys/socket.h>

enum { CLIENTS = 200, BODY = 100000 };

static long heap_bytes(const struct server *server)
{
    struct outcome line = run_command("sed -n 's/^RssAnon://p' /proc/%d/status", server->pid);
    return 1024 * strtol(line.output, NULL, 10);
}

static void await_bytes(int fd, size_t count)
{
    static char ignored[BODY];
    ck_assert_int_eq(recv(fd, ignored, count, MSG_WAITALL), count);
}

/* The connections stay, each with a small block between two bodies, so the heap cannot shrink. */
TEST(httpd_gives_back_free_memory_from_the_middle_of_its_heap)
{
    static const char body[BODY];
    struct server server =
        server_start("$TEST_BUILD/bin/weft-httpd --listen 127.0.0.1:0 --workers 1");
    int clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = tcp_connect(server.port);
        dprintf(clients[i],
                "PUT /echo HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n"
                "Content-Length: %d\r\n\r\n",
                BODY);
        await_bytes(clients[i], strlen("HTTP/1.1 100 Continue\r\n\r\n"));
        ck_assert_int_eq(write(clients[i], body, BODY - 1), BODY - 1);
    }
    long peak = heap_bytes(&server);
    for (int i = 0; i < CLIENTS; i++) {
        ck_assert_int_eq(write(clients[i], body, 1), 1);
        await_bytes(clients[i], BODY);
    }
    /* A sanitizer has a malloc of its own. */
    while (!test_is_instrumented() && heap_bytes(&server) > peak - CLIENTS * BODY / 2)
        usleep(50000);
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
}
