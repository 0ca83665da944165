/* Any input is parsed or refused as a response, and in the same way however it is split. */
#include "../../src/client/exchange.h"
#include "../support/split.h"

/* A head that was read leniently becomes a strict one, with no more fields than were counted. */
static void check_tidying(const char *data, size_t size)
{
    struct http_limits limits = {64, 256, 8, true};
    struct http_scan sloppy = {0}, strict = {0};
    if (http_scan_head(&sloppy, &limits, data, size) || !sloppy.complete)
        return;
    char *tidy = malloc(2 * sloppy.size + 1);
    size_t tidy_size = tidy_head((struct span){data, sloppy.size}, tidy);
    limits = (struct http_limits){SIZE_MAX, SIZE_MAX, sloppy.fields, false};
    if (tidy_size && (http_scan_head(&strict, &limits, tidy, tidy_size) || !strict.complete ||
                      strict.size != tidy_size))
        abort();
    free(tidy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_tidying((const char *)data, size);
    const char *method = size % 8 == 0 ? "HEAD" : "GET";
    if (size > 0 && !same_however_split((const char *)data, size, data[size - 1] % size, method))
        abort();
    return 0;
}
