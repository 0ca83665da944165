/* Sends each argument over a WebSocket, and prints the message that answers it.
 *
 *     build/stage5/ws_talk ws://127.0.0.1:8080/ws hello world
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <weft/weft.h>

static int exit_status = 1;

static int converse(weft_ws *ws, char **texts)
{
    for (; *texts; texts++) {
        if (weft_ws_send(ws, WEFT_WS_TEXT, *texts, strlen(*texts)) < 0)
            return -1;
        struct weft_ws_message answer;
        int got = weft_ws_receive(ws, &answer);
        if (got == 0)
            errno = EPIPE;
        if (got <= 0)
            return -1;
        puts(answer.data);
    }
    return 0;
}

static void talk(void *arg)
{
    char **words = arg;
    weft_scope scope = weft_timeout(10 * WEFT_SECOND);
    weft_ws *ws = weft_ws_connect(words[0], NULL);
    if (ws && converse(ws, words + 1) == 0)
        exit_status = 0;
    else
        fprintf(stderr, "ws_talk: %s: %s\n", words[0], strerror(errno));
    weft_ws_destroy(ws);
    weft_scope_end(scope);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: ws_talk URL TEXT...\n", stderr);
        return 2;
    }
    if (weft_run(1, talk, argv + 1) < 0)
        perror("ws_talk");
    return exit_status;
}
