/* Steps 3.2 to 3.4: sockets. Split this file when it grows. */
#include <weft/io.h>
