/* Broken on purpose: a fiber runs out of stack, by recursion or, given an argument, with one large
 * array. */
#include <stdio.h>
#include <string.h>
#include <weft/fiber.h>

static int depth_of(const char *text)
{
    volatile char scratch[200];
    scratch[0] = *text;
    return *text == '(' ? depth_of(text + 1) + (scratch[0] == '(') : 0;
}

static void parse(void *arg)
{
    static char text[100000];
    memset(text, '(', sizeof text - 1);
    printf("depth %d\n", depth_of(arg ? arg : text));
}

static void copy(void *arg)
{
    char buffer[1 << 20];
    snprintf(buffer, sizeof buffer, "%s", (char *)arg);
    puts(buffer);
}

static void start(void *arg)
{
    struct weft_fiber_options options = {.name = arg ? "copier" : "parser"};
    weft_fiber *fiber = weft_spawn_with(arg ? copy : parse, arg, &options);
    if (fiber)
        weft_join(fiber);
}

int main(int argc, char **argv)
{
    return weft_run(1, start, argc > 1 ? argv[1] : NULL) < 0;
}
