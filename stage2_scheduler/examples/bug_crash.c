/* Broken on purpose: a fiber follows a null pointer. */
#include <stdio.h>
#include <stdlib.h>
#include <weft/fiber.h>

static void greet(void *arg)
{
    weft_set_name("greeter");
    const char *name = getenv(arg);
    printf("Hello, %c.\n", name[0]); /* NOLINT(clang-analyzer-core.NullDereference): the bug */
}

int main(void)
{
    return weft_run(1, greet, "NO_SUCH_VARIABLE") < 0;
}
