/* Starting a server of this build, and connecting to it. */
#pragma once

#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct server {
    pid_t pid;
    int port;
};

/* `program` is relative to the folder of `self`, which is argv[0]. `option` may be NULL. */
static inline struct server launch(const char *self, const char *program, const char *option)
{
    char path[4096], line[128] = "";
    const char *slash = strrchr(self, '/');
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash - self + 1) : 0, self, program);
    int output[2];
    pid_t pid = pipe(output) < 0 ? -1 : fork();
    if (pid < 0)
        err(1, "cannot start %s", path);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, (long)SIGTERM);
        dup2(output[1], STDOUT_FILENO);
        execl(path, path, option, NULL);
        warn("cannot run %s", path);
        _exit(1);
    }
    close(output[1]);
    const char *colon = read(output[0], line, sizeof line - 1) > 0 ? strrchr(line, ':') : NULL;
    if (!colon)
        errx(1, "%s printed no address", path);
    close(output[0]);
    return (struct server){pid, (int)strtol(colon + 1, NULL, 10)};
}

static inline void stop(struct server server)
{
    kill(server.pid, SIGTERM);
    waitpid(server.pid, NULL, 0);
}

static inline int dial(struct server server)
{
    struct sockaddr_in address = {AF_INET, htons(server.port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "cannot connect");
    return fd;
}
