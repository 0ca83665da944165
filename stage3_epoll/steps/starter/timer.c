/* Steps 3.1 and 3.4: the clock, sleeps and deadlines. */
#include <weft/deadline.h>
