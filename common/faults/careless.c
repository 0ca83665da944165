/* A program that mishandles each failure in another way, to show that a sweep notices. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static char *volatile first, *volatile second;

int main(void)
{
    first = malloc(1);
    if (!first)
        return 1; /* without a message */
    second = malloc(1);
    if (!second)
        return 0; /* the first block leaks */
    free(first);
    free(second);

    int one = open("/dev/null", O_RDONLY), other = open("/dev/null", O_RDONLY);
    if (one < 0)
        abort();
    if (other < 0)
        return 0; /* the first descriptor leaks */
    return close(one) < 0 || close(other) < 0;
}
