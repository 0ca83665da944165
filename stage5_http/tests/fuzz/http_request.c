/* Any input is parsed or refused as a request, and in the same way however it is split. */
#include "../support/split.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0 && !same_however_split((const char *)data, size, data[size - 1] % size, NULL))
        abort();
    return 0;
}
