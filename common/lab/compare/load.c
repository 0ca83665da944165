/* Puts a web server on loopback under load, and measures the server's process.
 *
 *     load cpu PORT PID        prints the microseconds of CPU time for a request
 *     load hold PORT PID COUNT prints how many idle connections it held, and the KiB for each
 *     load port                prints a port that is free
 *
 * Every answer is checked, and every wait has a limit.
 */
#include <err.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { BUSY_CONNECTIONS = 64, HELD_MAX = 20000, WAIT_SECONDS = 5, HOLD_SECONDS_MAX = 30 };
enum { KERNEL_STACK_KIB = 16 }; /* on x86-64 and AArch64 */
static const double WARM_SECONDS = 0.1, BUSY_SECONDS = 0.5;

static const char request[] = "GET /hello HTTP/1.1\r\nHost: localhost\r\n\r\n";
static const char body[] = "Hello, World!\n";

static struct sockaddr_in server = {.sin_family = AF_INET};

static long number(const char *text, long most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > most)
        errx(2, "'%s' is not a number from 1 to %ld", text, most);
    return value;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) < 0)
        errx(1, "the server has ended");
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns a connected socket, or -1. Closing it resets the connection, so that thousands of ports
 * do not stay in use afterwards. */
static int open_connection(void)
{
    struct timeval limit = {.tv_sec = WAIT_SECONDS};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    if (connect(fd, (struct sockaddr *)&server, sizeof server) == 0)
        return fd;
    close(fd);
    return -1;
}

static bool ask(int fd)
{
    return send(fd, request, sizeof request - 1, MSG_NOSIGNAL) == sizeof request - 1;
}

static bool answered(int fd)
{
    char answer[2048];
    size_t used = 0;
    for (ssize_t got; (got = read(fd, answer + used, sizeof answer - 1 - used)) > 0;) {
        used += got;
        answer[used] = '\0';
        const char *gap = strstr(answer, "\r\n\r\n");
        if (gap && strlen(gap + 4) >= strlen(body))
            return strncmp(answer, "HTTP/1.1 200", 12) == 0 && strcmp(gap + 4, body) == 0;
    }
    return false;
}

/* Keeps a request under way on each connection, and returns how many were answered. */
static long keep_busy(const int *fds, double seconds)
{
    long count = 0;
    for (double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;) {
        int fd = fds[count++ % BUSY_CONNECTIONS];
        if (!answered(fd) || !ask(fd))
            errx(1, "request %ld did not get \"Hello, World!\" within %d s", count, WAIT_SECONDS);
    }
    return count;
}

static void measure_cpu(pid_t pid)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        errx(1, "the server has ended");
    int fds[BUSY_CONNECTIONS];
    for (int i = 0; i < BUSY_CONNECTIONS; i++)
        if ((fds[i] = open_connection()) < 0 || !ask(fds[i]))
            err(1, "connection %d", i + 1);
    keep_busy(fds, WARM_SECONDS);
    double before = seconds_on(clock);
    long count = keep_busy(fds, BUSY_SECONDS);
    printf("%.3f\n", (seconds_on(clock) - before) * 1e6 / (double)count);
}

/* Resident memory, page tables and the stack that the kernel keeps for each thread, in KiB. */
static long memory_of(pid_t pid)
{
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *status = fopen(path, "re");
    long total = 0;
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmRSS:", 6) == 0 || strncmp(line, "VmPTE:", 6) == 0)
            total += strtol(line + 6, NULL, 10);
        if (strncmp(line, "Threads:", 8) == 0)
            total += strtol(line + 8, NULL, 10) * KERNEL_STACK_KIB;
    }
    if (status)
        fclose(status);
    if (total == 0)
        errx(1, "the server has ended");
    return total;
}

static void say_why_it_stopped(int count, double end)
{
    if (seconds_on(CLOCK_MONOTONIC) >= end)
        warnx("stopped after %d connections, which took %d s", count, HOLD_SECONDS_MAX);
    else
        warnx("connection %d was not served", count + 1);
}

/* A connection counts as held if it is served once before the pause and once after it. */
static void measure_memory(pid_t pid, int wanted)
{
    static int fds[HELD_MAX];
    int opened = 0, held = 0;
    long before = memory_of(pid);
    double end = seconds_on(CLOCK_MONOTONIC) + HOLD_SECONDS_MAX;
    while (opened < wanted && seconds_on(CLOCK_MONOTONIC) < end &&
           (fds[opened] = open_connection()) >= 0 && ask(fds[opened]) && answered(fds[opened]))
        opened++;
    if (opened < wanted)
        say_why_it_stopped(opened, end);
    sleep(2);
    long growth = memory_of(pid) - before;
    end = seconds_on(CLOCK_MONOTONIC) + HOLD_SECONDS_MAX;
    while (held < opened && seconds_on(CLOCK_MONOTONIC) < end && ask(fds[held]) &&
           answered(fds[held]))
        held++;
    if (held < opened)
        say_why_it_stopped(held, end);
    if (held == 0)
        errx(1, "no connection got \"Hello, World!\" twice");
    printf("%d %.3f\n", held, growth > 0 ? (double)growth / opened : 0);
}

static void print_free_port(void)
{
    socklen_t size = sizeof server;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&server, size) < 0 ||
        getsockname(fd, (struct sockaddr *)&server, &size) < 0)
        err(1, "no port is free");
    printf("%d\n", ntohs(server.sin_port));
    close(fd);
}

int main(int argc, char **argv)
{
    server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (argc == 2 && strcmp(argv[1], "port") == 0) {
        print_free_port();
        return 0;
    }
    bool cpu = argc == 4 && strcmp(argv[1], "cpu") == 0;
    if (!cpu && (argc != 5 || strcmp(argv[1], "hold") != 0))
        errx(2, "usage: load cpu PORT PID | load hold PORT PID COUNT | load port");
    server.sin_port = htons(number(argv[2], UINT16_MAX));
    pid_t pid = (pid_t)number(argv[3], INT32_MAX);
    if (cpu)
        measure_cpu(pid);
    else
        measure_memory(pid, (int)number(argv[4], HELD_MAX));
    return 0;
}
