/* The socket of every example server, with no library. */
#pragma once

#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

/* Binds to loopback, at the port in the program's argument or else any, and prints the address. */
static inline int listen_on_loopback(int argc, char **argv, int type)
{
    char *end = "";
    long port = argc > 1 ? strtol(argv[1], &end, 10) : 0;
    if (argc > 2 || *end || port < 0 || port > 65535)
        errx(2, "the only argument is a port, from 0 to 65535");

    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, type, 0), on = 1;
    if (fd < 0 ||
        (type != SOCK_DGRAM && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0) ||
        bind(fd, (struct sockaddr *)&address, size) < 0 ||
        (type != SOCK_DGRAM && listen(fd, SOMAXCONN) < 0) ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        err(1, "cannot listen on port %ld", port);
    printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return fd;
}
