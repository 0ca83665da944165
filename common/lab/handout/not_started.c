#include <stdio.h>
#include <unistd.h>

void not_started(const char *function)
{
    fflush(stdout);
    fprintf(stderr, "weft: %s is not started: it is yours to write (see `make grade`)\n", function);
    _exit(1);
}
