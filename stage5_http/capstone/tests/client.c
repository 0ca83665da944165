#include "client.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <time.h>

enum { PATIENCE_SECONDS = 5, SHOWN_MAX = 60 };

struct server kv;
static char last_sent[4 * SHOWN_MAX + 4];

/* Writes the start of the bytes as a C string would show them. */
static char *show(char *text, const char *data, size_t size)
{
    char *end = text;
    for (size_t i = 0; i < size && i < SHOWN_MAX; i++) {
        unsigned char byte = data[i];
        if (byte == '\r' || byte == '\n')
            end = stpcpy(end, byte == '\r' ? "\\r" : "\\n");
        else
            end += sprintf(end, byte < ' ' || byte > '~' ? "\\x%02x" : "%c", byte);
    }
    stpcpy(end, size > SHOWN_MAX ? "..." : "");
    return text;
}

static int patience(void)
{
    const char *multiplier = getenv("CK_TIMEOUT_MULTIPLIER");
    return 1 + (int)((PATIENCE_SECONDS - 1) * (multiplier ? strtod(multiplier, NULL) : 1));
}

/* A crash of the server explains more than the broken connection does, so this shows its output. */
static void fail_to(const char *action, ssize_t result)
{
    const char *why = result == 0       ? "the server closed the connection"
                      : errno == EAGAIN ? "the server did nothing for seconds"
                                        : strerror(errno);
    ck_abort_msg("cannot %s after sending \"%s\": %s\n  the server printed: %.2500s", action,
                 last_sent, why, run_command("sleep 0.2; cat %s", kv.log).output);
}

int connect_to_kv(void)
{
    if (!kv.pid)
        kv = server_start("\"$TEST_BUILD\"/capstone/kv 127.0.0.1:0 4");
    int fd = tcp_connect(kv.port);
    struct timeval limit = {.tv_sec = patience()};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

void send_bytes(int fd, const void *data, size_t size)
{
    show(last_sent, data, size);
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (sent < 0)
            fail_to("send more", sent);
        done += sent;
    }
}

void send_text(int fd, const char *text)
{
    send_bytes(fd, text, strlen(text));
}

void send_request_with(int fd, const char *words, const void *last, size_t size)
{
    char *request;
    size_t length;
    FILE *out = open_memstream(&request, &length);
    int count = last ? 2 : 1;
    for (const char *c = words; *c; c++)
        count += *c == ' ';
    fprintf(out, "*%d\r\n", count);
    for (const char *word = words; *word;) {
        int letters = (int)strcspn(word, " ");
        fprintf(out, "$%d\r\n%.*s\r\n", letters, letters, word);
        word += letters + (word[letters] == ' ');
    }
    if (last) {
        fprintf(out, "$%zu\r\n", size);
        fwrite(last, 1, size, out);
        fputs("\r\n", out);
    }
    fclose(out);
    send_bytes(fd, request, length);
    free(request);
}

void send_request(int fd, const char *words)
{
    send_request_with(fd, words, NULL, 0);
}

static void receive(int fd, char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(fd, data + done, size - done, 0);
        if (got <= 0)
            fail_to("read the whole reply", got);
        done += got;
    }
}

const char *read_line(int fd)
{
    static char line[16384];
    ssize_t ready = recv(fd, line, 64, MSG_PEEK);
    const char *newline = ready > 0 ? memchr(line, '\n', ready) : NULL;
    if (ready <= 0)
        fail_to("read a reply", ready);
    size_t length = newline ? newline + 1 - line : ready;
    receive(fd, line, length);
    while (line[length - 1] != '\n' && length < sizeof line - 1)
        receive(fd, &line[length++], 1);
    line[length] = '\0';
    return line;
}

static void mismatch(const char *expected, const char *seen, const char *file, int line)
{
    char one[sizeof last_sent], other[sizeof last_sent];
    ck_abort_msg("at %s:%d\n  last sent: %s\n  expected:  %s\n  seen:      %s", file, line,
                 last_sent, show(one, expected, strlen(expected)), show(other, seen, strlen(seen)));
}

static long long read_number(int fd, char mark)
{
    const char *line = read_line(fd);
    char *end;
    long long number = strtoll(line + 1, &end, 10);
    if (line[0] != mark || end == line + 1 || strcmp(end, "\r\n") != 0)
        mismatch(mark == ':' ? "an integer" : "a bulk string", line, __FILE__, __LINE__);
    return number;
}

long long read_integer(int fd)
{
    return read_number(fd, ':');
}

void expect_reply(int fd, const char *reply, const char *file, int line)
{
    for (const char *rest = reply; *rest;) {
        const char *seen = read_line(fd);
        size_t length = strlen(seen), wanted = reply[0] == '-' ? strlen(reply) : length;
        if (length < 2 || seen[length - 2] != '\r' || strncmp(seen, rest, wanted) != 0)
            mismatch(rest, seen, file, line);
        rest += wanted;
    }
}

void ask_at(int fd, const char *words, const char *reply, const char *file, int line)
{
    send_request(fd, words);
    expect_reply(fd, reply, file, line);
}

void expect_bulk(int fd, const void *data, size_t size)
{
    long long length = read_number(fd, '$');
    ck_assert_msg(length == (long long)size, "expected a string of %zu bytes, and saw one of %lld",
                  size, length);
    char *seen = malloc(size + 1);
    receive(fd, seen, size);
    ck_assert_msg(memcmp(seen, data, size) == 0, "a string of %zu bytes came back changed", size);
    free(seen);
    expect(fd, "\r\n");
}

void expect_end(int fd)
{
    char more[SHOWN_MAX], text[sizeof last_sent];
    ssize_t got = recv(fd, more, sizeof more, 0);
    if (got < 0)
        fail_to("read the end of the stream", got);
    ck_assert_msg(got == 0, "expected the end of the stream, and saw %s", show(text, more, got));
    close(fd);
}

void await_blocked(int fd, int count)
{
    static char info[65536];
    char wanted[40];
    snprintf(wanted, sizeof wanted, "blocked_clients:%d\r\n", count);
    for (double end = seconds_now() + patience();; usleep(5000)) {
        send_request(fd, "INFO");
        long long length = read_number(fd, '$');
        ck_assert_msg(length >= 0 && length < (long long)sizeof info - 2,
                      "INFO has a wrong length");
        receive(fd, info, length + 2);
        info[length] = '\0';
        if (strstr(info, wanted))
            return;
        ck_assert_msg(seconds_now() < end, "%d clients should wait, but INFO says %.300s", count,
                      info);
    }
}

char *random_bytes(size_t size)
{
    static unsigned state = 1;
    char *bytes = malloc(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)test_random(&state, 256);
    return bytes;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
