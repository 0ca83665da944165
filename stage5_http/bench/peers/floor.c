/* The floor: the least that an HTTP server on epoll can do. It parses nothing. For each empty line
 * that it reads it sends a canned reply, as long as weft-httpd's. Usage: floor PORT */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static const char reply[] = "HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\n"
                            "Content-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, World!";

static void serve(int fd)
{
    static char input[4096], output[sizeof input / 4 * sizeof reply];
    ssize_t got = recv(fd, input, sizeof input, 0);
    char *end = output;
    for (char *at = input; got > 0 && (at = memmem(at, input + got - at, "\r\n\r\n", 4)); at += 4)
        end = mempcpy(end, reply, sizeof reply - 1);
    if (got <= 0 || send(fd, output, end - output, MSG_NOSIGNAL) < 0)
        close(fd);
}

static void watch(int epoll, int fd)
{
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(argc > 1 ? strtol(argv[1], NULL, 10) : 0),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), epoll = epoll_create1(0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 65535) < 0)
        err(1, "cannot listen");
    watch(epoll, listener);

    for (struct epoll_event events[256];;) {
        int count = epoll_wait(epoll, events, 256, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == listener)
                watch(epoll, accept(listener, NULL, NULL));
            else
                serve(events[i].data.fd);
        }
    }
}
