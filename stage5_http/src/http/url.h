/* URLs, request targets, and the name=value lists in queries, forms and cookies. No I/O. */
#pragma once

#include "fields.h"

struct url {
    struct span scheme;    /* empty in a target that is only a path */
    struct span authority; /* host and port as written, for a Host field; empty likewise */
    struct span path;      /* not decoded; empty stands for "/" */
    struct span query;     /* without the "?"; its data is NULL if there is none */
};

/* A URL may hold anything but spaces and control characters. */
static inline bool url_allows(char c)
{
    return (unsigned char)c > ' ' && c != 0x7f;
}

/* Splits "/path?query" or "scheme://authority/path?query", and drops a "#fragment". False for
 * anything else, for a space or a control character, and for a user name before the host. */
bool url_split(struct url *url, const char *text);

/* Splits "host", "host:port" or "[v6]:port". The host keeps its brackets, and may be empty. `port`
 * is -1 if there is none. False if it is malformed. */
bool url_split_authority(struct span authority, struct span *host, int *port);

/* Writes the path as weft_http_path gives it. `out` needs path.size + 2 bytes. False for a bad
 * escape or an escaped NUL. */
bool url_clean_path(struct span path, char *out);

/* Drops the same segments as url_clean_path, and leaves the others as they were written. */
void url_drop_segments(struct span path, char *out);

/* True only if a request's target is just a path, and one that url_clean_path would not change. */
bool url_is_clean_path(const char *text);

/* Decodes escapes, and "+" as a space if asked. `out` needs text.size + 1 bytes. Returns the
 * length, which is more than strlen's if there was a "%00". */
size_t url_decode(struct span text, bool plus_is_space, char *out);

/* Escapes all but letters, digits, "-._~" and the characters in `keep`. `out` needs three bytes for
 * each of the text's, and one more. Returns the length. */
size_t url_encode(struct span text, const char *keep, char *out);

/* Takes the next "name=value" off a list divided by `separator`, not decoded. False at the end. */
bool url_next_pair(struct span *list, char separator, struct span *name, struct span *value);
