/* pthread_once. While one caller runs the initialiser, glibc blocks the thread of any other caller.
 * If the first is a parked fiber of that same thread, it can never finish.
 *
 * So only the caller that claims the object goes into glibc's function. The others wait here until
 * glibc marks the object as done, or makes it new again because the initialiser has thrown. */
#include "threads.h"

#include <limits.h>

enum { CLAIMED = 4 };                 /* to glibc, this means "not begun", as 0 does */
static pthread_once_t done = CLAIMED; /* becomes the value that glibc gives to a finished one */
static _Thread_local void (*chosen_init)(void);

/* The initialiser may park, and it does so inside a function of libc. */
static void run_init(void)
{
    void *cleanups = swap_libc_cleanups(NULL);
    chosen_init();
    swap_libc_cleanups(cleanups);
}

/* Not inlined: a caller might keep the thread-local's address while its fiber changes thread. */
__attribute__((noinline)) static void choose_init(void (*init)(void))
{
    chosen_init = init;
}

HOOK(int, pthread_once, pthread_once_t *once, void (*init)(void))
{
    if (UNDER_TSAN || !runtime_is_usable() || __atomic_load_n(once, __ATOMIC_ACQUIRE) == done)
        return REAL(pthread_once)(once, init);
    for (int state; (state = __sync_val_compare_and_swap(once, 0, CLAIMED)) != 0 && state != done;)
        wait_while_equal(once, state);
    choose_init(init);
    int result = REAL(pthread_once)(once, run_init);
    wake_fibers(once, INT_MAX);
    return result;
}

static void do_nothing(void)
{
}

AT_LOAD static void learn_done(void)
{
    if (!UNDER_TSAN && (REAL(pthread_once)(&done, do_nothing) != 0 || done == CLAIMED))
        panic("this libc's pthread_once does not work as glibc's does");
}
