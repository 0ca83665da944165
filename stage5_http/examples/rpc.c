/* A server and its client in one process: an answer, and then a remote error. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/weft.h>

enum { CANNOT_DIVIDE = 1 };

static int divide(weft_bytes *request, weft_bytes *reply, void *arg)
{
    (void)arg;
    uint64_t top, bottom;
    if (weft_bytes_get_varint(request, &top) < 0 || weft_bytes_get_varint(request, &bottom) < 0)
        return -1;
    if (bottom != 0)
        return weft_bytes_put_varint(reply, top / bottom);
    const char *message = "division by zero";
    return weft_bytes_put(reply, message, strlen(message)) < 0 ? -1 : CANNOT_DIVIDE;
}

static void must(bool ok, const char *what)
{
    if (!ok) {
        perror(what);
        exit(1);
    }
}

static void ask(weft_rpc_client *client, uint64_t top, uint64_t bottom)
{
    weft_bytes *bytes = weft_bytes_create();
    must(bytes && !weft_bytes_put_varint(bytes, top) && !weft_bytes_put_varint(bytes, bottom),
         "pack");

    int code;
    weft_scope scope = weft_timeout(10 * WEFT_SECOND); /* the handler gets this deadline too */
    int result = weft_rpc_call(client, "divide", bytes, bytes, &code);
    weft_scope_end(scope);

    uint64_t quotient = 0;
    if (result < 0) {
        must(errno == EREMOTE, "call");
        printf("error %d: %.*s\n", code, (int)weft_bytes_size(bytes),
               (const char *)weft_bytes_data(bytes));
    } else {
        must(weft_bytes_get_varint(bytes, &quotient) == 0, "unpack");
        printf("%" PRIu64 " / %" PRIu64 " = %" PRIu64 "\n", top, bottom, quotient);
    }
    weft_bytes_destroy(bytes);
}

static void run(void *arg)
{
    (void)arg;
    weft_address bound;
    weft_rpc_server *server = weft_rpc_server_create(NULL);
    must(server && weft_rpc_server_add(server, "divide", divide, NULL) == 0, "server");
    must(weft_rpc_server_listen(server, "127.0.0.1:0", &bound) == 0, "listen");

    char text[WEFT_ADDRESS_TEXT_MAX];
    const char *address = weft_address_format(&bound, text);
    weft_rpc_client *client = weft_rpc_client_create(&address, 1, NULL);
    must(client != NULL, "client");
    ask(client, 84, 2);
    ask(client, 1, 0);
    weft_rpc_client_destroy(client);
    weft_rpc_server_destroy(server);
}

int main(void)
{
    must(weft_run(2, run, NULL) == 0, "weft_run");
    return 0;
}
