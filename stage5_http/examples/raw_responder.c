/* The least that a browser will take for a web server: no library, one client at a time.
 *
 *     raw_responder [PORT]
 */
#include <err.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* TCP has no messages, so one read may bring half a head. The empty line marks its end. */
static bool read_head(int client, char *head, size_t size)
{
    size_t used = 0;
    do {
        ssize_t got = read(client, head + used, size - 1 - used);
        if (got <= 0)
            return false;
        used += got;
        head[used] = '\0';
    } while (!strstr(head, "\r\n\r\n"));
    return true;
}

static void respond(int client, const char *status, const char *text)
{
    dprintf(client,
            "HTTP/1.1 %s\r\n"
            "Content-Type: text/plain\r\n"
            "Content-Length: %zu\r\n"
            "Connection: close\r\n"
            "\r\n"
            "%s",
            status, strlen(text), text);
}

static void serve(int client)
{
    char head[8192], path[256];
    if (!read_head(client, head, sizeof head) || sscanf(head, "GET %255s", path) != 1)
        respond(client, "400 Bad Request", "Only GET is spoken here.\n");
    else if (strcmp(path, "/hello") == 0)
        respond(client, "200 OK", "Hello, World!\n");
    else
        respond(client, "404 Not Found", "Try /hello.\n");
}

int main(int argc, char **argv)
{
    char *end = "";
    long port = argc > 1 ? strtol(argv[1], &end, 10) : 8080;
    if (*end || port < 0 || port > 65535)
        errx(2, "usage: raw_responder [PORT]");

    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, 16) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        err(1, "cannot listen on port %ld", port);
    printf("Listening on http://127.0.0.1:%d/hello\n", ntohs(address.sin_port));
    fflush(stdout);

    signal(SIGPIPE, SIG_IGN); /* or writing to a client that has left would end the program */
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client))
        serve(client);
    err(1, "accept");
}
