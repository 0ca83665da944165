/* C++. Its runtime records, for each thread, the exceptions that are being thrown or handled. If a
 * fiber waited in a catch block, `throw;` could then throw another fiber's exception. So a fiber
 * saves that record when it is suspended, and puts it back when it resumes. Nothing here is in use
 * unless the program is linked with a C++ runtime. */
#include "hook.h"

#include <sys/single_threaded.h>

/* The Itanium C++ ABI, which GCC and Clang follow, fixes this struct and the function. */
struct exceptions {
    void *caught;
    unsigned uncaught_count;
};
extern struct exceptions *__cxa_get_globals(void) __attribute__((weak));

/* libstdc++'s std::call_once passes its function in two thread-locals. They must survive a wait for
 * another caller's function, because ours is run after all if that one throws. */
extern void __once_proxy(void) __attribute__((weak));
extern _Thread_local void *once_callable __asm__("_ZSt15__once_callable") __attribute__((weak));
extern _Thread_local void *once_call __asm__("_ZSt11__once_call") __attribute__((weak));

struct cxx_state {
    struct exceptions exceptions;
    void *once_callable, *once_call;
};

/* Exchanges the thread's state with `saved`. */
static void swap_cxx_state(struct cxx_state *saved)
{
    struct cxx_state incoming = *saved;
    struct exceptions *current = __cxa_get_globals();
    saved->exceptions = *current;
    *current = incoming.exceptions;
    if (__once_proxy) {
        *saved = (struct cxx_state){saved->exceptions, once_callable, once_call};
        once_callable = incoming.once_callable;
        once_call = incoming.once_call;
    }
}

static struct extension extension;
static struct cxx_state of_caller; /* weft_run may have been called in a catch block */

static void on_switch(struct switch_hook *hook, weft_fiber *self, bool leaving)
{
    (void)hook, (void)leaving;
    swap_cxx_state(extension_state(&extension, self));
}

static void *do_nothing(void *arg)
{
    return arg;
}

static void begin_run(void)
{
    swap_cxx_state(&of_caller);

    /* Two fibers may reach a static variable while it is being initialised. If the process has
     * never had a second thread, the C++ runtime believes that this is a recursion, and aborts. */
    pthread_t thread;
    bool before = weft_set_hooks(false);
    if (__libc_single_threaded && pthread_create(&thread, NULL, do_nothing, NULL) == 0)
        pthread_join(thread, NULL);
    weft_set_hooks(before);
}

static void end_run(void)
{
    swap_cxx_state(&of_caller);
}

AT_LOAD static void look_for_cxx(void)
{
    static struct switch_hook hook = {.run = on_switch};
    if (!__cxa_get_globals)
        return;
    extension = (struct extension){sizeof(struct cxx_state), begin_run, .run_ends = end_run};
    extension_add(&extension);
    fiber_add_switch_hook(NULL, &hook);
}
