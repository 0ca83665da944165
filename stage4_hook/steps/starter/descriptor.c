/* Steps 4.2 and 4.3: the hooked calls on descriptors. */
#include <weft/hooks.h>
