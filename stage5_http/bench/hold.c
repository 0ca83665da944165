/* Opens connections to a server on loopback, makes one request on each, leaves them idle for two
 * seconds, and prints the KiB by which the server has grown for each. Usage: hold PORT PID */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CONNECTIONS = 10000 };

/* Resident memory and page tables, in KiB. */
static long memory_of(const char *pid)
{
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%s/status", pid);
    FILE *status = fopen(path, "re");
    if (!status)
        err(1, "%s", path);
    long total = 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmRSS:", 6) == 0 || strncmp(line, "VmPTE:", 6) == 0)
            total += strtol(line + 6, NULL, 10);
    fclose(status);
    return total;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: hold PORT PID");
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    long before = memory_of(argv[2]);
    for (int i = 0; i < CONNECTIONS; i++) {
        char reply[1024];
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
            dprintf(fd, "GET /hello HTTP/1.1\r\nHost: a\r\n\r\n") < 0 ||
            read(fd, reply, sizeof reply) <= 0)
            err(1, "connection %d", i);
    }
    sleep(2);
    printf("%.3f\n", (double)(memory_of(argv[2]) - before) / CONNECTIONS);
    return 0;
}
