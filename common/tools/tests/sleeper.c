/* A shared library that knows nothing of Weft, and blocks. */
#include <unistd.h>

void sleeper_nap(void)
{
    usleep(10 * 1000);
}
