/* The client uses blocking calls and no library: it shows the protocol with nothing in the way. */
#include "client.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LENGTH_MAX = 65535 };

static void send_all(int fd, const unsigned char *bytes, size_t size)
{
    for (ssize_t sent; size > 0; bytes += sent, size -= sent)
        if ((sent = send(fd, bytes, size, MSG_NOSIGNAL)) < 0)
            err(1, "cannot send");
}

static void receive_all(int fd, unsigned char *bytes, size_t size)
{
    for (ssize_t got; size > 0; bytes += got, size -= got) {
        if ((got = recv(fd, bytes, size, 0)) < 0)
            err(1, "cannot receive");
        if (got == 0)
            errx(1, "the server closed the connection");
    }
}

void run_client(const char *name, const struct addrinfo *server)
{
    int fd = socket(server->ai_family, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, server->ai_addr, server->ai_addrlen) < 0)
        err(1, "cannot connect to %s", name);

    static unsigned char frame[2 + LENGTH_MAX];
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, stdin)) > 0;) {
        size -= line[size - 1] == '\n';
        if (size > LENGTH_MAX)
            errx(1, "a line has %zd bytes, and a frame holds %d", size, LENGTH_MAX);
        frame[0] = size >> 8;
        frame[1] = size & 0xff;
        memcpy(frame + 2, line, size);
        send_all(fd, frame, 2 + size);

        receive_all(fd, frame, 2);
        size = frame[0] << 8 | frame[1];
        receive_all(fd, frame, size);
        fwrite(frame, 1, size, stdout);
        if (putchar('\n') == EOF || fflush(stdout) == EOF)
            err(1, "cannot print");
    }
    if (!feof(stdin)) /* getline does not set ferror when it runs out of memory */
        err(1, "cannot read the input");
    free(line);
    close(fd);
}
