/* A body must give the same parts however it is split. The first line is the Content-Type. */
#include "../support/parts.h"

#include <fuzz.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *type = text_copy(data, size);
    size_t line = strcspn(type, "\n");
    type[line] = '\0';
    const char *body = (const char *)data + smaller(line + 1, size);
    size -= smaller(line + 1, size);

    char *whole = describe_parts(type, body, size, SIZE_MAX, SIZE_MAX);
    for (size_t step = 1; step <= 7; step += 6) {
        char *split = describe_parts(type, body, size, step, 8 - step);
        require(strcmp(whole, split) == 0);
        free(split);
    }
    free(whole);
    free(type);
    return 0;
}
