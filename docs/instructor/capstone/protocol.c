/* Reading requests, and gathering replies. */
#include "kv.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { OUTPUT_ENOUGH = 64 << 10 }; /* this much is sent before the next request is read */

/* With `data` NULL, the caller fills the string. */
struct string *string_create(const char *data, size_t size)
{
    struct string *string = malloc(sizeof *string + size + 1);
    if (!string)
        return NULL;
    if (data)
        memcpy(string->data, data, size);
    string->size = size;
    string->data[size] = '\0';
    return string;
}

static void forget_replies(struct client *client)
{
    free(client->output);
    client->output = NULL;
    client->output_size = 0;
}

/* Without memory for a reply, the connection ends: a later reply would be taken for this one. */
static void reply_bytes(struct client *client, const char *data, size_t size)
{
    char *output = client->done ? NULL : realloc(client->output, client->output_size + size + 2);
    if (!output) {
        client->done = true;
        return;
    }
    memcpy(output + client->output_size, data, size);
    client->output = output;
    client->output_size += size;
    output[client->output_size++] = '\r';
    output[client->output_size++] = '\n';
}

void reply_line(struct client *client, const char *line)
{
    reply_bytes(client, line, strlen(line));
}

void reply_number(struct client *client, char mark, long long number)
{
    char line[24];
    reply_bytes(client, line, snprintf(line, sizeof line, "%c%lld", mark, number));
}

void reply_string(struct client *client, const struct string *string)
{
    reply_number(client, '$', string ? (long long)string->size : -1);
    if (string)
        reply_bytes(client, string->data, string->size);
}

void replies_send(struct client *client)
{
    if (client->output && weft_write(client->io, client->output, client->output_size) < 0)
        client->done = true;
    forget_replies(client);
}

static bool refuse(struct client *client, const char *error)
{
    reply_line(client, error);
    return false;
}

/* The client may be waiting for our replies before it sends more, so they go first. */
static bool receive_more(struct client *client)
{
    replies_send(client);
    client->end -= client->start;
    memmove(client->input, client->input + client->start, client->end);
    client->start = 0;
    ssize_t got = weft_read(client->io, client->input + client->end, LINE_SIZE_MAX - client->end);
    client->end += MAX(got, 0);
    return got > 0;
}

/* Gives a line, and its size without the "\n". It lasts until the next read. */
static bool read_line(struct client *client, const char **line, size_t *size)
{
    const char *newline;
    while (!(newline = memchr(client->input + client->start, '\n', client->end - client->start))) {
        if (client->end - client->start == LINE_SIZE_MAX)
            return refuse(client, "-ERR Protocol error: a line is over 8,192 bytes");
        if (!receive_more(client))
            return false;
    }
    *line = client->input + client->start;
    *size = newline - *line;
    client->start += *size + 1;
    return true;
}

static bool read_bytes(struct client *client, char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (client->start == client->end && !receive_more(client))
            return false;
        size_t part = MIN(size - done, client->end - client->start);
        memcpy(data + done, client->input + client->start, part);
        client->start += part;
        done += part;
    }
    return true;
}

/* The number in a line such as "$12\r", or -1 if there is none or it is over the limit. */
static long length_in(const char *line, size_t size, char mark, long limit)
{
    if (size < 3 || line[0] != mark || line[size - 1] != '\r')
        return -1;
    long length = 0;
    for (size_t i = 1; i < size - 1; i++) {
        length = length * 10 + (line[i] - '0');
        if (line[i] < '0' || line[i] > '9' || length > limit)
            return -1;
    }
    return length;
}

static bool add_argument(struct client *client, const char *data, size_t size)
{
    if (client->count == ARGUMENTS_MAX)
        return refuse(client, "-ERR Protocol error: there are over 1,024 arguments");
    struct string *argument = client->arguments[client->count++] = string_create(data, size);
    return argument || refuse(client, "-OOM there is no memory for the request");
}

static bool read_array(struct client *client, long count)
{
    if (count < 0)
        return refuse(client, "-ERR Protocol error: the number of arguments is wrong");
    for (long room = REQUEST_SIZE_MAX; client->count < count;) {
        const char *line;
        size_t size;
        char end[2];
        if (!read_line(client, &line, &size))
            return false;
        long length = length_in(line, size, '$', MIN(room, ARGUMENT_SIZE_MAX));
        if (length < 0)
            return refuse(client, "-ERR Protocol error: a length is wrong or too large");
        room -= length;
        if (!add_argument(client, NULL, length) ||
            !read_bytes(client, client->arguments[client->count - 1]->data, length) ||
            !read_bytes(client, end, sizeof end))
            return false;
        if (end[0] != '\r' || end[1] != '\n')
            return refuse(client, "-ERR Protocol error: an argument does not end with CR LF");
    }
    return true;
}

static bool split_inline(struct client *client, const char *line, size_t size)
{
    const char *end = line + size - (size > 0 && line[size - 1] == '\r');
    while (line < end) {
        const char *space = memchr(line, ' ', end - line) ?: end;
        if (space > line && !add_argument(client, line, space - line))
            return false;
        line = space + 1;
    }
    return true;
}

/* Fills client->arguments, and returns false if the connection has no more requests. */
bool request_read(struct client *client)
{
    const char *line;
    size_t size;
    if (client->output_size >= OUTPUT_ENOUGH)
        replies_send(client);
    if (client->done || !read_line(client, &line, &size))
        return false;
    if (line[0] == '*')
        return read_array(client, length_in(line, size, '*', ARGUMENTS_MAX));
    return split_inline(client, line, size);
}

void request_free(struct client *client)
{
    while (client->count > 0)
        free(client->arguments[--client->count]);
}
