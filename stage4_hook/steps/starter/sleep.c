/* Step 4.1: the hooked sleeps. */
#include <weft/hooks.h>
