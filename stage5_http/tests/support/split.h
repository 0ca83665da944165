/* Runs the HTTP parsers over input that arrives in pieces, and describes all that they found. Tests
 * and fuzz targets compare the descriptions. */
#pragma once

#include "../../src/http/body.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Input of which `arrived` bytes have come, and `step` more come at a time. */
struct feed {
    const char *data;
    size_t size, arrived, step;
};

static inline bool feed_more(struct feed *feed)
{
    size_t left = feed->size - feed->arrived;
    feed->arrived += left < feed->step ? left : feed->step;
    return left > 0;
}

static inline void describe_body(FILE *out, struct feed *feed, size_t at, int64_t length)
{
    struct http_body body;
    bool failed = http_body_init(&body, length, 1000) < 0;
    while (!failed && !http_body_done(&body) && (at < feed->arrived || feed_more(feed))) {
        ssize_t used = (ssize_t)(feed->arrived - at);
        if (body.run > 0) {
            used = (uint64_t)used < body.run ? used : (ssize_t)body.run;
            for (ssize_t i = 0; i < used; i++)
                fputc(feed->data[at + i] ? feed->data[at + i] : '?', out);
            http_body_advance(&body, used);
        } else {
            used = http_body_decode(&body, feed->data + at, used);
        }
        failed = used < 0;
        at += used;
    }
    if (failed)
        fputs(errno == EMSGSIZE ? "<too large>" : "<bad>", out);
    else if (http_body_done(&body))
        fprintf(out, "<end, %zu left>", feed->size - at);
    else
        fputs("<more>", out);
}

static inline void describe_head(FILE *out, const struct http_head *head)
{
    if (head->method)
        fprintf(out, "%s %s", head->method, head->target);
    else
        fprintf(out, "%d %s", head->status, head->reason);
    fprintf(out, " %d %s|", head->version, head->keep_alive ? "keep" : "close");
    for (size_t i = 0; i < head->field_count; i++)
        fprintf(out, "%s=%s|", head->fields[i].name, head->fields[i].value);
}

/* Describes a request, or if there is a `method`, the response to one. Free the result. The limits
 * are small: a first line of 64 bytes, 8 fields in 256 bytes, and a body of 1000. */
static inline char *describe_message(struct feed feed, const char *method)
{
    static const struct http_limits limits = {64, 256, 8, false};
    char *description;
    size_t size;
    FILE *out = open_memstream(&description, &size);
    struct http_scan scan = {0};
    int fault;
    do
        fault = http_scan_head(&scan, &limits, feed.data, feed.arrived);
    while (!fault && !scan.complete && feed_more(&feed));

    if (!fault && scan.complete) {
        /* Exactly as much memory as the parser is promised, so that ASan sees any more. */
        char *text = calloc(1, scan.size + 1);
        struct weft_http_field *fields = malloc(scan.fields * sizeof *fields + 1);
        struct http_head head;
        memcpy(text, feed.data, scan.size);
        fault = method ? http_parse_response(&head, text, scan.size, fields, method)
                       : http_parse_request(&head, text, scan.size, fields);
        if (!fault) {
            describe_head(out, &head);
            describe_body(out, &feed, scan.size, head.body_length);
        }
        free(fields);
        free(text);
    }
    if (fault || !scan.complete)
        fprintf(out, fault ? "fault %d" : "<more>", fault);
    fclose(out);
    return description;
}

/* Whether the input gives one result whole, a byte at a time, and cut in two at `cut`. */
static inline bool same_however_split(const char *data, size_t size, size_t cut, const char *method)
{
    char *whole = describe_message((struct feed){data, size, size, size}, method);
    char *bytes = describe_message((struct feed){data, size, 0, 1}, method);
    char *halves = describe_message((struct feed){data, size, cut, size}, method);
    bool same = strcmp(whole, bytes) == 0 && strcmp(whole, halves) == 0;
    free(whole);
    free(bytes);
    free(halves);
    return same;
}
