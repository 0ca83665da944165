/* Steps 1.1 to 1.3: coroutines and their stacks. */
#include <weft/coro.h>
