/* A web server with a thread for each connection. It takes a free port on loopback, and gives every
 * request the answer of hello.c. It parses nothing, so its cost is the cost of the threads. */
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STACK_SIZE = 128 << 10 }; /* as much as a fiber has */

static const char answer[] = "HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\n"
                             "Content-Length: 14\r\n\r\nHello, World!\n";

/* The load generator waits for each answer, so a read never brings a part of the next request. */
static void *serve(void *arg)
{
    int client = (int)(intptr_t)arg;
    char head[1024];
    size_t used = 0;
    for (ssize_t got; (got = read(client, head + used, sizeof head - used)) > 0;) {
        used += got;
        if (!memmem(head, used, "\r\n\r\n", 4))
            continue;
        used = 0;
        if (send(client, answer, sizeof answer - 1, MSG_NOSIGNAL) < 0)
            break;
    }
    close(client);
    return NULL;
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) < 0 ||
        listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        err(1, "cannot listen");
    printf("listening on http://127.0.0.1:%d/\n", ntohs(address.sin_port));
    fflush(stdout);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, serve, (void *)(intptr_t)client) != 0)
            close(client);
    }
    err(1, "accept");
}
