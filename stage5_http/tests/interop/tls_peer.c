/* Both sides of the OpenSSL transport, for test_tls.py.
 *
 *     tls_peer serve CERTIFICATE KEY     the current folder's files, /echo, and a WebSocket at /ws
 *     tls_peer ask TRUSTED URL...        prints each body, or the echo of a message for wss://
 */
#include "../../examples/tls/tls_openssl.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <weft/weft.h>

static struct weft_transport *tls;

static int echo(weft_http_request *request, void *arg)
{
    (void)arg;
    if (weft_http_begin(request, 200, NULL, WEFT_HTTP_UNKNOWN_LENGTH) < 0)
        return -1;
    char buffer[10000];
    ssize_t got;
    while ((got = weft_http_read(request, buffer, sizeof buffer)) > 0)
        if (weft_http_write(request, buffer, got) < 0)
            return -1;
    return got;
}

static int echo_messages(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_ws *ws = weft_ws_accept(request, NULL);
    struct weft_ws_message message;
    while (ws && weft_ws_receive(ws, &message) > 0)
        weft_ws_send(ws, message.type, message.data, message.size);
    weft_ws_destroy(ws);
    return 0;
}

static void serve(void *arg)
{
    (void)arg;
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "/echo", echo, NULL);
    weft_http_route(router, "GET /ws", echo_messages, NULL);
    weft_http_route_files(router, "/", ".");
    weft_signals *signals = weft_signals_open((int[]){SIGTERM}, 1);
    weft_http_server *server = weft_http_server_create(router, NULL);
    weft_address bound;
    if (!signals || !server || weft_http_server_listen_over(server, "127.0.0.1:0", tls, &bound) < 0)
        err(1, "cannot start");
    printf("listening on https://127.0.0.1:%d/\n", weft_address_port(&bound));
    fflush(stdout);
    weft_signals_wait(signals);
    weft_http_server_destroy(server);
    weft_signals_close(signals);
}

static void ask_one(weft_http_client *client, const char *url)
{
    if (strncmp(url, "wss:", 4) == 0) {
        weft_ws *ws = weft_ws_connect(url, &(struct weft_ws_options){.client = client});
        struct weft_ws_message message;
        if (!ws || weft_ws_send(ws, WEFT_WS_TEXT, "ping", 4) < 0 ||
            weft_ws_receive(ws, &message) <= 0)
            err(1, "%s", url);
        fputs(message.data, stdout);
        weft_ws_destroy(ws);
        return;
    }
    size_t size;
    weft_http_response *response = weft_http_fetch(client, url, NULL);
    const char *body = response ? weft_http_response_body(response, &size) : NULL;
    if (!body)
        err(1, "%s", url);
    fwrite(body, 1, size, stdout);
    weft_http_response_close(response);
}

static void ask(void *urls)
{
    weft_http_client *client =
        weft_http_client_create(&(struct weft_http_client_options){.transport = tls});
    for (char **url = urls; *url; url++)
        ask_one(client, *url);
    weft_http_client_destroy(client);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: tls_peer serve CERTIFICATE KEY, or tls_peer ask TRUSTED URL...");
    bool serving = strcmp(argv[1], "serve") == 0;
    tls = serving ? tls_server(argv[2], argv[3]) : tls_client(*argv[2] ? argv[2] : NULL);
    int status = !tls || weft_run(2, serving ? serve : ask, argv + 3) < 0;
    tls_free(tls);
    return status;
}
