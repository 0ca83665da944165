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
#include <weft/hooks.h>
#include <weft/internal/fdwait.h>
#include <weft/internal/hooks.h>
#include <weft/internal/worker.h>

/* Begins the definition of a function that takes the place of libc's. */
#define EXPORT __attribute__((visibility("default")))

/* The same, for one that also calls libc's, as REAL(name). That one is looked up as the program
 * loads, because a signal handler must not call dlsym. If another library's constructor needs it
 * sooner, it is looked up then. */
#define HOOK(type, name, ...)                                                                      \
    __attribute__((unused)) static void *_Atomic real_##name;                                      \
    AT_LOAD static void find_##name(void)                                                          \
    {                                                                                              \
        real_##name = next_definition(#name);                                                      \
    }                                                                                              \
    EXPORT type name(__VA_ARGS__)

#define REAL(name) ((__typeof__(&(name)))(real_##name ?: find_real(&real_##name, #name)))

/* real.c */
void *next_definition(const char *name);
void *find_real(void *_Atomic *known, const char *name) __attribute__((cold));

/* What the hooks keep for each fiber. */
struct hook_state {
    bool off;               /* set by weft_set_hooks */
    unsigned char refills;  /* see take_turn in retry.c */
    unsigned interruptions; /* see hook_interruptions */
    weft_time reported;     /* see sleep_until in sleep.c */
};

/* One hooked call on a fiber. */
struct call {
    weft_fiber *self;
    int saved_errno;
    int overdue;          /* in weft_library_timeout: ETIMEDOUT or ECANCELED, once either applies */
    bool restarts;        /* a handler installed with SA_RESTART does not end its waits */
    const sigset_t *mask; /* nor do these signals; may be NULL */
    weft_time nap;        /* the length of its last nap */
};

/* call.c */
struct hook_state *hook_state(const weft_fiber *fiber);

/* Returns false if this call must not park, and should go to the real function. */
bool call_begin(struct call *call);

/* Turns a result, or minus an error, into what libc would return and leave in errno. */
long call_end(const struct call *call, long result);

/* Returns ETIMEDOUT or ECANCELED if the call must fail with it, or 0. In weft_library_timeout it
 * returns 0, and sets call->overdue instead. */
int call_check(struct call *call);

/* Parks until one of the descriptors, perhaps none, may be ready, or until the moment `until`.
 * Returns 0 for either, so look at both. Otherwise ETIMEDOUT, ECANCELED, EINTR or EBADF.
 * It also returns 0 when the call becomes overdue, and ignores the deadline from then on. */
int call_wait(struct call *call, struct fd_waiter *waiters, size_t count, weft_time until);

/* The same, for what epoll cannot watch. It takes a nap: a short sleep, longer each time. */
int call_nap(struct call *call, weft_time until);
weft_time next_nap(struct call *call);

/* process.c. False in a signal handler, which may have interrupted the holder of one of the
 * runtime's locks, and in a child process, which has the runtime's memory but not its workers. */
bool runtime_is_usable(void);
bool is_run_process(void);   /* asks the kernel */
void child_may_follow(void); /* call it before a system call that makes a process */

/* signal.c */
bool in_signal_handler(void);
void signals_forget(const struct call *call);
int signals_enter_wait(const struct call *call); /* EINTR if a handler has ended the call, or 0 */
void signals_leave_wait(const struct call *call);

/* poll.c. ppoll until a moment on the clock; gives the count or minus an error. */
long poll_until(struct call *call, struct pollfd *entries, nfds_t count, weft_time until);

/* overdue.c. Shuts down the connections that an overdue poll or epoll_wait waits on. */
void break_polled(const struct pollfd *entries, nfds_t count);
