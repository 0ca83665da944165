/* A shared library that uses Weft, for a program that is not itself linked with Weft. */
#include <unistd.h>
#include <weft/fiber.h>

static void nap(void *unused)
{
    (void)unused;
    usleep(1);
}

__attribute__((visibility("default"))) int run_twice(void)
{
    int first = weft_run(1, nap, NULL);
    return first | weft_run(1, nap, NULL);
}
