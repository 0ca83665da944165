/* The parts of weft-httpd that stand on the client, WebSocket and the gateway. */
#include <peers.h>
#include <signal.h>
#include <weft/websocket.h>

#define HTTPD "$TEST_BUILD/bin/weft-httpd --listen 127.0.0.1:0 --workers 2"

static char chat_url[64];
static struct server chat_server;

static void talk_in_the_room(void)
{
    weft_ws *members[] = {weft_ws_connect(chat_url, NULL), weft_ws_connect(chat_url, NULL)};
    ck_assert(members[0] && members[1]);
    ck_assert_int_eq(weft_ws_send(members[1], WEFT_WS_TEXT, "<b>hi", 5), 0);
    struct weft_ws_message message;
    for (int i = 0; i < COUNT(members); i++) {
        ck_assert_int_eq(weft_ws_receive(members[i], &message), 1);
        ck_assert_str_eq(message.data, "guest 2: <b>hi");
    }
    ck_assert_int_eq(weft_ws_send(members[0], WEFT_WS_BINARY, "", 0), 0);
    ck_assert_int_eq(weft_ws_receive(members[0], &message), 0);
    ck_assert_int_eq(weft_ws_close_code(members[0], NULL), WEFT_WS_UNSUPPORTED);
    weft_ws_destroy(members[0]);
    weft_ws_destroy(members[1]);
}

TEST(httpd_chat_reaches_every_member)
{
    struct server server = server_start(HTTPD);
    assert_contains(run_command("$TEST_BUILD/stage5/fetch http://127.0.0.1:%d", server.port).output,
                    "<h2>Chat</h2>");
    snprintf(chat_url, sizeof chat_url, "ws://127.0.0.1:%d/chat", server.port);
    run_on_fibers(1, talk_in_the_room);
    ck_assert_int_eq(server_stop(&server, SIGTERM).status, 0);
}

enum { CROWD = 150 };

static void all_speak_at_once(void)
{
    weft_ws *members[CROWD];
    for (int i = 0; i < CROWD; i++)
        ck_assert_ptr_nonnull(members[i] = weft_ws_connect(chat_url, NULL));
    kill(chat_server.pid, SIGSTOP);
    for (int i = 0; i < CROWD; i++)
        ck_assert_int_eq(weft_ws_send(members[i], WEFT_WS_TEXT, "hi", 2), 0);
    kill(chat_server.pid, SIGCONT);
    struct weft_ws_message message;
    for (int i = 0; i < CROWD; i++) {
        int heard = 0;
        while (heard < CROWD && weft_ws_receive(members[i], &message) == 1)
            heard += strstr(message.data, ": hi") != NULL;
        ck_assert_int_eq(heard, CROWD);
    }
    for (int i = 0; i < CROWD; i++)
        weft_ws_destroy(members[i]);
}

TEST_WITH_LIMIT(httpd_chat_keeps_every_reader_through_a_burst, 30)
{
    chat_server = server_start(HTTPD);
    snprintf(chat_url, sizeof chat_url, "ws://127.0.0.1:%d/chat", chat_server.port);
    run_on_fibers(1, all_speak_at_once);
    ck_assert_int_eq(server_stop(&chat_server, SIGTERM).status, 0);
}

TEST(httpd_forwards_each_proxy_prefix_and_echoes_at_ws)
{
    struct server shop = server_start("$TEST_BUILD/stage5/app --listen 127.0.0.1:0 --workers 1");
    struct server gateway = server_start(
        HTTPD " --proxy /price=127.0.0.1:%d --proxy /stock/=127.0.0.1:%d", shop.port, shop.port);
    struct outcome outcome =
        run_command("a=127.0.0.1:%d; $TEST_BUILD/stage5/fetch http://$a/price/7 http://$a/stock/7 "
                    "&& $TEST_BUILD/stage5/ws_talk ws://$a/ws one two",
                    gateway.port);
    ck_assert_str_eq(outcome.output, "1077one\ntwo\n");
    ck_assert_int_eq(server_stop(&gateway, SIGTERM).status, 0);
    ck_assert_int_eq(server_stop(&shop, SIGTERM).status, 0);
}

TEST(httpd_names_a_bad_proxy_rule)
{
    ck_assert_int_eq(run_command(HTTPD " --proxy /api").status, 2);
    struct outcome outcome = run_command(HTTPD " --proxy /api=portless");
    ck_assert_int_eq(outcome.status, 1);
    assert_contains(outcome.output, "cannot forward /api to portless");
}
