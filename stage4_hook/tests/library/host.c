/* Usage: host LIBRARY. Runs the library's two ends on one worker, which hangs unless they park.
 * This file calls no hooked function, so nothing in it makes the linker keep the hooks. */
#include <dlfcn.h>
#include <err.h>
#include <unistd.h>
#include <weft/fiber.h>

static void *library;
static int ends[2];

static void call(const char *name, int fd)
{
    int (*function)(int, int) = (int (*)(int, int))dlsym(library, name);
    if (!function || !function(fd, 1))
        errx(1, "%s failed", name);
}

static void sender(void *unused)
{
    (void)unused;
    call("blocker_send", ends[1]);
}

static void receiver(void *unused)
{
    (void)unused;
    weft_detach(weft_spawn(sender, NULL));
    call("blocker_receive", ends[0]);
}

int main(int argc, char **argv)
{
    if (argc != 2 || !(library = dlopen(argv[1], RTLD_NOW)) || pipe(ends) < 0)
        errx(1, "cannot load the library");
    return weft_run(1, receiver, NULL) != 0;
}
