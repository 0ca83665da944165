/* The client's side of a connection. */
#include "clients.h"

#include <ctype.h>
#include <netinet/tcp.h>

int dial(int port)
{
    struct timeval patience = {.tv_sec = PATIENCE_MS / 1000};
    struct sockaddr_in address = loopback(port);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    expect(connect(fd, (struct sockaddr *)&address, sizeof address) == 0,
           "a client cannot connect to the server: %s",
           errno == EINPROGRESS ? "its attempt gets no answer" : error_name(errno));
    return fd;
}

bool send_bytes(int fd, const void *data, size_t size)
{
    ssize_t sent = 0;
    for (size_t done = 0; done < size && sent >= 0; done += sent)
        sent = send(fd, (const char *)data + done, size - done, MSG_NOSIGNAL);
    return sent >= 0;
}

bool send_text(int fd, const char *text)
{
    return send_bytes(fd, text, strlen(text));
}

void send_piece(int fd, const void *data, size_t size)
{
    send_bytes(fd, data, size);
    until_others_sleep();
}

/* Why the last `hear` stopped. */
static const char *then;

size_t hear(int fd, void *buffer, size_t size)
{
    size_t total = 0;
    then = "more";
    for (ssize_t got; total < size; total += got) {
        if ((got = recv(fd, (char *)buffer + total, size - total, 0)) <= 0) {
            then = got == 0          ? "the end of the stream"
                   : errno == EAGAIN ? "nothing for several seconds"
                                     : "a reset of the connection";
            break;
        }
    }
    return total;
}

const char *printable(const void *data, size_t size)
{
    static char texts[4][400];
    static unsigned turn;
    char *text = texts[turn++ % COUNT(texts)];
    size_t used = 0, i = 0;
    for (text[0] = '\0'; i < size && used < sizeof *texts - 10; i++) {
        int byte = ((const unsigned char *)data)[i];
        if (byte == '\r' || byte == '\n' || byte == '\t')
            used += sprintf(text + used, "\\%c", byte == '\r' ? 'r' : byte == '\n' ? 'n' : 't');
        else
            used += sprintf(text + used, isprint(byte) ? "%c" : "\\x%02x", byte);
    }
    if (i < size)
        sprintf(text + used, "...");
    return text;
}

void expect_to_hear_at(const char *file, int line, const char *what, int fd, const char *text)
{
    static char heard[1 << 16];
    size_t size = strlen(text), got = hear(fd, heard, size);
    if (got < size || memcmp(heard, text, size))
        fail_at(file, line, "%s: expected \"%s\", but got \"%s\"%s%s", what, printable(text, size),
                printable(heard, got), got < size ? " and then " : "", got < size ? then : "");
}

void expect_end_at(const char *file, int line, const char *what, int fd)
{
    char heard[100];
    size_t got = hear(fd, heard, 1);
    if (got > 0)
        fail_at(file, line, "%s: expected the end of the stream, but got \"%s\"", what,
                printable(heard, 1 + take_bytes(fd, heard + 1, sizeof heard - 1)));
    if (strcmp(then, "the end of the stream"))
        fail_at(file, line, "%s: expected the end of the stream, but got %s", what, then);
}

const char *field_of(struct answer answer, const char *name)
{
    static char value[4096];
    size_t size = strlen(name);
    for (const char *end = answer.head; (end = strstr(end, "\r\n")); end += 2) {
        if (strncasecmp(end + 2, name, size) == 0 && end[2 + size] == ':') {
            const char *start = end + 3 + size + strspn(end + 3 + size, " \t");
            snprintf(value, sizeof value, "%.*s", (int)strcspn(start, "\r"), start);
            return value;
        }
    }
    return NULL;
}

struct answer expect_answer_at(const char *file, int line, const char *what, int fd, int status,
                               bool has_content)
{
    static char head[8192], *content;
    size_t size = 0;
    while (size < 4 || memcmp(head + size - 4, "\r\n\r\n", 4)) {
        if (size == sizeof head - 1 || hear(fd, head + size, 1) == 0)
            fail_at(file, line, "%s: expected an answer, but got \"%s\" and then %s", what,
                    printable(head, size), then);
        size++;
    }
    head[size] = '\0';

    struct answer answer = {.head = head, .content = ""};
    if (strncmp(head, "HTTP/1.1 ", 9) || strspn(head + 9, "0123456789") != 3 ||
        strlen(head) != size)
        fail_at(file, line, "%s: expected \"HTTP/1.1\", a status and fields, but got \"%s\"", what,
                printable(head, size));
    answer.status = (int)strtol(head + 9, NULL, 10);
    if (status && answer.status != status)
        fail_at(file, line, "%s: expected the status %d, but got %d", what, status, answer.status);
    if (!has_content || answer.status == 204 || answer.status == 304)
        return answer;

    const char *length = field_of(answer, "Content-Length");
    if (!length || !(content = realloc(content, strtoul(length, NULL, 10) + 1)))
        fail_at(file, line, "%s: the answer has no usable Content-Length: \"%s\"", what,
                printable(head, size));
    answer.size = strtoul(length, NULL, 10);
    size_t got = hear(fd, content, answer.size);
    if (got < answer.size)
        fail_at(file, line, "%s: expected %zu bytes of content, but got %zu and then %s", what,
                answer.size, got, then);
    content[answer.size] = '\0';
    answer.content = content;
    return answer;
}
