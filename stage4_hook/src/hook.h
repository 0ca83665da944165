/* What the hooks share. Include it before any other header. */
#pragma once

/* These would make libc's headers wrap or rename the very functions that we define. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include "timeout.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <weft/deadline.h>
#include <weft/internal/fdwait.h>
#include <weft/internal/worker.h>

/* Begins the definition of a function that takes the place of libc's, which is then REAL(name).
 * That one is looked up as the program loads, because a signal handler must not call dlsym, or at
 * first use if another library's constructor gets there sooner. */
#define HOOK(type, name, ...)                                                                      \
    static void *_Atomic real_##name __attribute__((unused));                                      \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        real_##name = next_definition(#name);                                                      \
    }                                                                                              \
    __attribute__((visibility("default"))) type name(__VA_ARGS__)

#define REAL(name) ((__typeof__(&(name)))real_function(&real_##name, #name))

/* real.c */
void *next_definition(const char *name);
void *real_function(void *_Atomic *known, const char *name);

/* What the hooks keep in each fiber. */
struct hook_state {
    int no_yield; /* while above zero, a spent budget does not make it yield */
    bool no_park; /* the hooks are off */
};
struct hook_state *hook_state(const weft_fiber *fiber);
int hook_checkpoint(weft_fiber *self);

extern uint64_t first_fiber;      /* its id */
extern _Atomic pid_t run_process; /* a forked child has a copy of the run, but no workers */

/* One hooked call on a fiber. */
struct call {
    weft_fiber *self;
    int saved_errno;
    bool restarts;        /* a handler installed with SA_RESTART does not end its waits */
    const sigset_t *mask; /* nor do these signals; may be NULL */
    weft_time nap;        /* the length of its last call_nap */
};

/* call.c. Returns false if this call must not park, and should go to the real function. */
bool call_begin(struct call *call);

/* Turns a result, or minus an error, into what libc would return and leave in errno. */
long call_end(const struct call *call, long result);

/* Parks until one of the descriptors, perhaps none, may be ready, or until the moment `until`.
 * Returns 0 for either, so look at both. Otherwise ETIMEDOUT, ECANCELED, EINTR or EBADF. */
int call_wait(struct call *call, struct fd_waiter *waiters, size_t count, weft_time until);

/* The same, for what epoll cannot watch: it parks for a moment, a little longer each time. */
int call_nap(struct call *call, weft_time until);

/* False in a signal handler, which may have interrupted the holder of one of the runtime's locks,
 * and in a child process, which has the runtime's memory but not its workers. */
bool runtime_is_usable(void);

/* signal.c */
bool in_signal_handler(void);
void signals_forget(const struct call *call);
int signals_enter_wait(const struct call *call); /* EINTR if a handler has ended the call, or 0 */
void signals_leave_wait(const struct call *call);

/* poll.c. ppoll until a moment on the clock; gives the count or minus an error. */
long poll_until(struct call *call, struct pollfd *entries, nfds_t count, weft_time until);
