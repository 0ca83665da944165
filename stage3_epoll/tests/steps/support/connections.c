#include "connections.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>

weft_io adopt(int fd)
{
    weft_io io = weft_io_adopt(fd);
    expect(io >= 0, "weft_io_adopt(%d) failed with %s", fd, error_name(errno));
    return io;
}

struct connection new_connection(void)
{
    int ends[2];
    expect_result(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    return (struct connection){adopt(ends[0]), ends[1]};
}

struct connection new_tcp_connection(void)
{
    int ends[2];
    tcp_pair(ends);
    return (struct connection){adopt(ends[0]), ends[1]};
}

void close_connection(struct connection connection)
{
    expect_result(weft_close(connection.io), 0);
    close(connection.peer);
}

void put_bytes(int fd, const void *data, size_t size)
{
    expect_equal("bytes that the peer could write", syscall(SYS_write, fd, data, size), size);
}

void put_text(int fd, const char *text)
{
    put_bytes(fd, text, strlen(text));
}

size_t take_bytes(int fd, void *buffer, size_t size)
{
    long got = syscall(SYS_recvfrom, fd, buffer, size, MSG_DONTWAIT, NULL, NULL);
    return got > 0 ? got : 0;
}

size_t fill_socket(int fd)
{
    static const char zeros[4096];
    size_t total = 0;
    for (long sent = 0; sent >= 0;) {
        total += sent;
        sent = syscall(SYS_sendto, fd, zeros, sizeof zeros, MSG_DONTWAIT, NULL, 0);
    }
    return total;
}

size_t drain_socket(int fd)
{
    char buffer[8192];
    size_t total = 0;
    for (size_t got; (got = take_bytes(fd, buffer, sizeof buffer)) > 0;)
        total += got;
    return total;
}

void reset_connection(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
}

void expect_read_at(const char *file, int line, weft_io io, const char *text)
{
    char buffer[256] = "";
    ssize_t got = weft_read(io, buffer, sizeof buffer - 1);
    if (got < 0)
        fail_at(file, line, "weft_read: expected \"%s\", but it failed with %s", text,
                error_name(errno));
    expect_text_at(file, line, "what weft_read gave", buffer, text);
    expect_result_at(file, line, "weft_read", got, (long)strlen(text));
}

void sleep_until_count_at(const char *file, int line, atomic_int *counter, int value,
                          const char *event)
{
    for (double start = clock_ms(); *counter < value; weft_sleep(WEFT_MS))
        if (clock_ms() - start > PATIENCE_MS && *counter < value)
            fail_at(file, line, "expected that %s, but after %d s this had not happened", event,
                    PATIENCE_MS / 1000);
}

void expect_not_early_at(const char *file, int line, const char *what, double start,
                         weft_time duration)
{
    double passed = clock_ms() - start, expected = (double)duration / WEFT_MS;
    if (passed < expected)
        fail_at(file, line, "%s: expected that it takes %.3f ms or more, but it took %.3f ms", what,
                expected, passed);
}

static void ignore(int signo)
{
    (void)signo;
}

void start_signals(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

void stop_signals(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/* The socket stays bound, so that no other program can take the port. */
int refusing_port(void)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    expect_result(bind(fd, (struct sockaddr *)&address, size), 0);
    expect_result(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    return ntohs(address.sin_port);
}

/* With a backlog of 0, one connection fills the queue, and the kernel ignores further attempts. */
int silent_port(int *listener)
{
    int port;
    *listener = tcp_listen(&port);
    expect_result(listen(*listener, 0), 0);
    tcp_connect(port);
    syscall(SYS_ppoll, &(struct pollfd){.fd = *listener, .events = POLLIN}, 1, NULL, NULL, 0);
    return port;
}
