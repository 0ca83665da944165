/* Step 2.2: the mutex. */
#include <weft/sync.h>
