/* A TCP server that sends each line back with its number:  number_lines [ADDRESS] */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <weft/weft.h>

static enum weft_tcp_next number_lines(weft_tcp_connection *connection, weft_stream *stream,
                                       void *arg)
{
    (void)connection, (void)arg;
    char line[1024], answer[1100];
    for (long number = 1; weft_stream_read_line(stream, line, sizeof line) > 0; number++)
        if (weft_stream_write(stream, answer, sprintf(answer, "%ld: %s", number, line)) < 0)
            break;
    return WEFT_TCP_LINGER;
}

static void start(void *address)
{
    weft_tcp_server *server = weft_tcp_server_create(number_lines, NULL, NULL);
    weft_address bound;
    if (!server || weft_tcp_server_listen(server, address, &bound) < 0)
        err(1, "cannot listen on %s", (char *)address);
    printf("listening on 127.0.0.1:%d\n", ntohs(((struct sockaddr_in *)&bound.any)->sin_port));
    fflush(stdout);
    weft_sleep(WEFT_FOREVER);
}

int main(int argc, char **argv)
{
    if (weft_run(2, start, argc > 1 ? argv[1] : "127.0.0.1:0") < 0)
        err(1, "weft_run");
    return 0;
}
