/* Exits with 0 if a sleep inside another library lets a second fiber run on the only worker. This
 * file calls no hooked function itself, so nothing in it makes the linker keep the hooks. */
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <weft/weft.h>

static void (*nap)(void);
static bool other_ran;

static void other(void *unused)
{
    (void)unused;
    other_ran = true;
}

static void first(void *unused)
{
    (void)unused;
    weft_fiber *fiber = weft_spawn(other, NULL);
    if (!fiber)
        err(1, "weft_spawn");
    for (int tries = 0; tries < 100 && !other_ran; tries++)
        nap();
    if (!other_ran)
        errx(1, "the sleep blocked the worker");
    weft_join(fiber);
}

/* The library is opened at run time, the hardest case: the linker never sees what it calls. */
int main(void)
{
    void *library = dlopen("./libsleeper.so", RTLD_NOW);
    nap = library ? (void (*)(void))dlsym(library, "sleeper_nap") : NULL;
    if (!nap)
        errx(1, "%s", dlerror());
    return weft_run(1, first, NULL) != 0;
}
