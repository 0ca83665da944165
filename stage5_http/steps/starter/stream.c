/* Step 5.1: streams. */
#include <weft/stream.h>
