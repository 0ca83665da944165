/* pthread_once. While one caller runs the initialiser, glibc blocks the thread of any other caller.
 * If the first is a parked fiber of that same thread, it can never finish.
 *
 * So a caller goes into glibc's function only if no initialiser is running. It takes the lock
 * `gate` to look at the object, and keeps it until glibc has marked the object as in progress. */
#include "threads.h"

static struct spinlock gate;
static void (*chosen_init)(void); /* the gate guards it */
static _Thread_local bool gate_is_ours;
static pthread_once_t done; /* the value that glibc gives to a finished one */

/* Not inlined: a caller might keep the thread-local's address while its fiber changes thread. */
__attribute__((noinline)) static void open_gate(void)
{
    if (gate_is_ours)
        spin_unlock(&gate);
    gate_is_ours = false;
}

static void run_init(void)
{
    void (*init)(void) = chosen_init;
    open_gate();
    void *cleanups = swap_libc_cleanups(NULL);
    init();
    swap_libc_cleanups(cleanups);
}

/* libstdc++'s std::call_once passes its function in two thread-locals, so they must survive the
 * wait: if the first initialiser throws, ours is run after all. */
extern void __once_proxy(void) __attribute__((weak));
extern _Thread_local void *cxx_callable __asm__("_ZSt15__once_callable") __attribute__((weak));
extern _Thread_local void *cxx_call __asm__("_ZSt11__once_call") __attribute__((weak));

__attribute__((noinline)) static void swap_cxx_function(void *saved[2])
{
    void *callable = cxx_callable, *call = cxx_call;
    cxx_callable = saved[0];
    cxx_call = saved[1];
    saved[0] = callable;
    saved[1] = call;
}

static void wait_for_init(pthread_once_t *once, int state, bool from_cxx)
{
    void *saved[2] = {NULL, NULL};
    int saved_errno = errno_get();
    if (from_cxx)
        swap_cxx_function(saved);
    wait_while_equal(once, state);
    if (from_cxx)
        swap_cxx_function(saved);
    errno_set(saved_errno);
}

__attribute__((noinline)) static bool take_gate(pthread_once_t *once, int *state)
{
    spin_lock(&gate);
    *state = __atomic_load_n(once, __ATOMIC_ACQUIRE);
    gate_is_ours = true;
    return *state == PTHREAD_ONCE_INIT || *state == done;
}

HOOK(int, pthread_once, pthread_once_t *once, void (*init)(void))
{
    if (!runtime_is_usable() || __atomic_load_n(once, __ATOMIC_ACQUIRE) == done)
        return REAL(pthread_once)(once, init);
    for (int state; !take_gate(once, &state);) {
        open_gate();
        wait_for_init(once, state, init == __once_proxy);
    }
    chosen_init = init;
    int result = REAL(pthread_once)(once, run_init);
    open_gate();
    wake_fibers(once, INT32_MAX);
    return result;
}

static void do_nothing(void)
{
}

AT_LOAD static void learn_done(void)
{
    REAL(pthread_once)(&done, do_nothing);
}
