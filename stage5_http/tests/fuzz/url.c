/* A clean path cannot climb and is a fixed point, and what is escaped comes back the same. Each
 * buffer is as small as its function allows, so that ASan sees a byte too many. */
#include "../../src/http/url.h"

#include "fuzz.h"

static void check_path(struct span path)
{
    char *clean = malloc(path.size + 2);
    if (url_clean_path(path, clean)) {
        const char *last = strrchr(clean, '/');
        require(*clean == '/' && !strstr(clean, "//") && !strstr(clean, "/./") &&
                !strstr(clean, "/../") && strcmp(last, "/.") && strcmp(last, "/.."));
        char *again = malloc(strlen(clean) + 2);
        require(url_clean_path(span_of(clean), again) && strcmp(clean, again) == 0);
        free(again);

        /* The gateway's upstream gets the path that the router saw. */
        char *forwarded = malloc(path.size + 2);
        url_drop_segments(path, forwarded);
        again = malloc(strlen(forwarded) + 2);
        require(url_clean_path(span_of(forwarded), again) && strcmp(clean, again) == 0);
        require(!strstr(forwarded, "//") && !strcasestr(forwarded, "/%2e./"));
        free(again);
        free(forwarded);
    }
    free(clean);
}

static void check_round_trip(struct span text)
{
    char *escaped = malloc(3 * text.size + 1);
    size_t length = url_encode(text, "", escaped);
    char *plain = malloc(length + 1);
    require(url_decode((struct span){escaped, length}, true, plain) == text.size &&
            memcmp(plain, text.data, text.size) == 0);
    free(plain);
    free(escaped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {(const char *)data, size}, name, value;
    char *text = strndup(input.data, size);
    struct url url;
    if (url_split(&url, text))
        check_path(url.path);
    if (url_split(&url, text) && url_is_clean_path(text)) {
        char *clean = malloc(url.path.size + 2);
        require(url_clean_path(url.path, clean) && strcmp(clean, text) == 0);
        free(clean);
    }
    int port;
    require(!url_split_authority(input, &name, &port) || (port >= -1 && port <= UINT16_MAX));
    check_round_trip(input);

    while (url_next_pair(&input, '&', &name, &value)) {
        char *plain = malloc(value.size + 1);
        require(url_decode(value, true, plain) <= value.size && !memchr(name.data, '=', name.size));
        free(plain);
    }
    free(text);
    return 0;
}
