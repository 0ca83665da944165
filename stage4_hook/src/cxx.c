/* C++ exceptions. The C++ runtime records, for each thread, the exceptions that are being thrown or
 * handled. If a fiber waited in a catch block, `throw;` could then throw another fiber's exception.
 * So a fiber saves that record when it is suspended, and puts it back when it resumes. Nothing here
 * is in use unless the program is linked with a C++ runtime. */
#include "hook.h"

#include <sys/single_threaded.h>

/* The Itanium C++ ABI, which GCC and Clang follow, fixes this struct and the function. */
struct exceptions {
    void *caught;
    unsigned uncaught_count;
};
extern struct exceptions *__cxa_get_globals(void) __attribute__((weak));

static void move_exceptions(struct exceptions *saved, bool leaving)
{
    struct exceptions *current = __cxa_get_globals();
    if (leaving)
        *saved = *current;
    *current = leaving ? (struct exceptions){0} : *saved;
}

static struct extension extension;
static struct exceptions of_caller; /* weft_run may have been called in a catch block */

static void on_switch(struct switch_hook *hook, weft_fiber *self, bool leaving)
{
    (void)hook;
    move_exceptions(extension_state(&extension, self), leaving);
}

static void *do_nothing(void *arg)
{
    return arg;
}

static void begin_run(void)
{
    move_exceptions(&of_caller, true);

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
    move_exceptions(&of_caller, false);
}

AT_LOAD static void look_for_cxx(void)
{
    static struct switch_hook hook = {.run = on_switch};
    if (!__cxa_get_globals)
        return;
    extension = (struct extension){sizeof(struct exceptions), begin_run, .run_ends = end_run};
    extension_add(&extension);
    fiber_add_switch_hook(NULL, &hook);
}
