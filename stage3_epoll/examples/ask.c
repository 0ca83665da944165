/* Sends a line to a server on this machine, and waits a second at most for the answer:  ask PORT */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/deadline.h>
#include <weft/io.h>

static void ask(void *address)
{
    weft_io server = weft_io_adopt(socket(AF_INET, SOCK_STREAM, 0));
    char answer[256];
    ssize_t got = -1;

    weft_scope scope = weft_timeout(WEFT_SECOND); /* one deadline for all three waits */
    if (weft_connect(server, address, sizeof(struct sockaddr_in)) == 0 &&
        weft_write(server, "hello\n", 6) == 6)
        got = weft_read(server, answer, sizeof answer);
    weft_scope_end(scope);

    if (got < 0)
        err(1, "no answer");
    printf("the answer: %.*s", (int)got, answer);
    weft_close(server);
}

int main(int argc, char **argv)
{
    char *end = "";
    long port = argc == 2 ? strtol(argv[1], &end, 10) : 0;
    if (*end || port < 1 || port > 65535)
        errx(2, "the only argument is a port, from 1 to 65535");
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    if (weft_run(1, ask, &address) < 0)
        err(1, "weft_run");
    return 0;
}
