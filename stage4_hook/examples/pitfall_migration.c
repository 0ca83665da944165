/* Two pitfalls of a migratable fiber: a thread-local changes under it, and so does errno. */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft/fiber.h>
#include <weft/hooks.h>

static _Thread_local int local;
static atomic_bool hogging, finished;

/* Calls through these pointers look the variable up afresh, as a call into a library would. */
static int *find_local(void)
{
    return &local;
}

static int *find_errno(void)
{
    return &errno;
}

static int *(*volatile local_now)(void) = find_local, *(*volatile errno_now)(void) = find_errno;

/* Keeps its worker busy, so that the other worker takes the traveller. */
static void hog(void *unused)
{
    (void)unused;
    hogging = true;
    weft_set_hooks(false); /* or sched_yield would let other fibers have the worker */
    while (!finished)
        sched_yield();
}

static void traveller(void *unused)
{
    (void)unused;
    int home = weft_worker_index();
    *local_now() = 42;
    /* At -O2 the compiler does this for you: it finds errno once, and keeps the address. */
    int *cached = errno_now();

    struct weft_fiber_options here = {.pinned = true, .worker = home, .detached = true};
    weft_spawn_with(hog, NULL, &here);
    while (!hogging || weft_worker_index() == home)
        weft_yield(); /* a hooked call that parks may move it just as well */

    *cached = 0;
    close(-1);
    int afresh = *errno_now(), stale = *cached;
    printf("thread-local: wrote 42, read back %d\n", *local_now());
    printf("errno afresh: %s\n", strerror(afresh));
    printf("errno cached: %s\n", strerror(stale));
    finished = true;
}

static void start(void *unused)
{
    weft_spawn_with(traveller, unused,
                    &(struct weft_fiber_options){.migratable = true, .detached = true});
}

int main(void)
{
    if (weft_run(2, start, NULL) < 0)
        err(1, "weft_run");
    return 0;
}
