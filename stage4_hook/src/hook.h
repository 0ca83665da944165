/* What the hooks share. Include it before any other header.
 *
 * A hook is a function of ours that has the name of one of libc's, and so takes its place. libc's
 * own function is called the real one. Two more words are used in all of this stage:
 *
 * A nap is a short sleep, after which a fiber checks again. It is for events that epoll cannot
 * report.
 *
 * A call is overdue if it is inside weft_library_timeout, and its fiber is past its deadline or is
 * cancelled. overdue.c explains what happens to it. */
#pragma once

/* These would make libc's headers wrap or rename the very functions that we define. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include "timeout.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <weft/deadline.h>
#include <weft/hooks.h>
#include <weft/internal/fdwait.h>
#include <weft/internal/hooks.h>
#include <weft/internal/worker.h>

/* Begins the definition of a function that takes the place of libc's. */
#define EXPORT __attribute__((visibility("default")))

/* The same, for a hook that also calls the real function, as REAL(name). The real function is
 * looked up while the program loads, because a signal handler must not call dlsym. If another
 * library's constructor calls the hook before that, REAL looks it up then. */
#define HOOK(type, name, ...)                                                                      \
    __attribute__((unused)) static void *_Atomic real_##name;                                      \
    AT_LOAD static void find_##name(void)                                                          \
    {                                                                                              \
        real_##name = next_definition(#name);                                                      \
    }                                                                                              \
    EXPORT type name(__VA_ARGS__)

#define REAL(name) ((__typeof__(&(name)))(real_##name ?: find_real(&real_##name, #name)))

/* Only ThreadSanitizer defines this. It has its own conditions, pthread_once and signal handler. */
extern void __tsan_mutex_create(void *, unsigned) __attribute__((weak));
#define UNDER_TSAN (__tsan_mutex_create != NULL)

/* real.c */
void *next_definition(const char *name);
void *find_real(void *_Atomic *known, const char *name) __attribute__((cold));
void warn_if_libc_is_first(void);

/* What the hooks keep for each fiber. */
struct hook_state {
    bool off;                    /* set by weft_set_hooks */
    bool is_first;               /* it is the first fiber of the run; see signal.c */
    unsigned char refills;       /* see take_turn in retry.c */
    bool reported_cancel;        /* see sleep_until in sleep.c */
    unsigned interruptions;      /* see hook_interruptions */
    weft_time reported_deadline; /* see sleep_until too */
};

/* One hooked call on a fiber. */
struct call {
    weft_fiber *self;
    int saved_errno;
    int overdue;          /* 0, or why the call is overdue: ETIMEDOUT or ECANCELED */
    bool restarts;        /* a handler installed with SA_RESTART does not end its waits */
    const sigset_t *mask; /* signals that do not end its waits; may be NULL */
    weft_time nap;        /* the length of its last nap */
};

/* call.c */
struct hook_state *hook_state(const weft_fiber *fiber);

/* If this is false, a hook must call the real function. Otherwise it may begin a call. */
bool can_park(void);
struct call call_begin(void);

/* Inside the hooks, a failure is a negative number, such as -EBADF. This turns `result` into what
 * libc would return, and sets errno as libc would. */
long call_end(const struct call *call, long result);

/* Returns ETIMEDOUT or ECANCELED if the call must fail with it, or 0. In weft_library_timeout it
 * returns 0, and sets call->overdue instead. */
int call_check(struct call *call);

/* Parks until one of the descriptors may be ready, or until the moment `until`. `count` may be 0.
 * It returns 0 in both cases, so the caller must check the descriptors and the clock itself. It
 * also returns 0 when the call becomes overdue, and ignores the fiber's deadline from then on.
 * Errors: ETIMEDOUT, ECANCELED, EINTR, EBADF. */
int call_wait(struct call *call, struct fd_waiter *waiters, size_t count, weft_time until);

/* The same, but it takes a nap. Each nap of one call is longer than the one before. */
int call_nap(struct call *call, weft_time until);
weft_time next_nap(struct call *call);

/* For a caller that has found nothing, and may be asking again and again: lets other fibers run now
 * and then. It is safe outside a fiber. */
void may_be_spinning(void);

/* process.c. False in a signal handler, which may have interrupted the holder of one of the
 * runtime's locks, and in a child process, which has the runtime's memory but not its workers. */
bool runtime_is_usable(void);
extern _Atomic pid_t run_process;   /* the process that called weft_run, or 0 */
void note_system_call(long number); /* call it before one that may make a process */

/* signal.c */
extern _Thread_local volatile bool in_signal_handler;
extern _Atomic uint64_t noted_signals; /* bit n - 1: signal n came during the first fiber's call */
int signals_enter_wait(const struct call *call); /* EINTR if a handler has ended the call, or 0 */
void signals_leave_wait(const struct call *call);

/* inside_libc.c. Returns fn(arg), with its errno. On a fiber, fn runs on a new thread while the
 * fiber parks. */
int call_on_thread(int (*fn)(void *), void *arg);

/* Some functions of libc, such as fprintf, put a record on their stack and link it into a list that
 * belongs to the thread. libc uses the list to clean up if the thread is cancelled. A fiber that
 * parks inside such a function must take the list away first, or the next fiber would link its own
 * records to that stack. This sets the thread's list, and returns what it was. */
void *swap_libc_cleanups(void *list);

/* poll.c. Like ppoll on a fiber, but it times out at the moment `until`. */
int poll_until(struct pollfd *entries, nfds_t count, weft_time until, const sigset_t *mask);

/* overdue.c. Shuts down the connections that an overdue poll or epoll_wait waits on. */
void break_polled(const struct pollfd *entries, nfds_t count);
