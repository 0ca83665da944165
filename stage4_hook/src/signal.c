/* Signal handlers. The hooks need two facts about them: that one is running, since it must not
 * park, and that one has run, since that ends a wait with EINTR. So each handler that the program
 * installs is called through one of ours.
 *
 * A signal interrupts one thread, and Linux picks the main thread if it can. The first fiber stands
 * for the thread that called weft_run: a handler that runs there ends that fiber's wait, and no
 * other's. The handler cannot wake it, which takes locks, so it asks the worker to.
 *
 *     the first fiber                      a handler on its thread
 *     1. say that it is waiting            1. note the signal
 *     2. look for noted signals            2. if the fiber is waiting, defer a wake
 *     3. park
 *
 * Wherever the handler falls, one sees the other, and the deferred wake comes after the park. */
#include "hook.h"

#include <setjmp.h>

typedef void info_handler(int, siginfo_t *, void *);

static _Atomic sighandler_t plain_handlers[NSIG];
static info_handler *_Atomic info_handlers[NSIG];

static _Thread_local volatile bool handling;
static _Atomic uint64_t noted; /* bit n - 1: signal n has come during the first fiber's call */
static weft_fiber *_Atomic waiting;

/* Not inlined, for the same reason as weft_self. */
__attribute__((noinline)) bool in_signal_handler(void)
{
    return handling;
}

static bool is_first(const struct call *call)
{
    return call->self->coro.id == first_fiber;
}

void signals_forget(const struct call *call)
{
    if (is_first(call))
        noted = 0;
}

static bool ends_call(const struct call *call, int number)
{
    struct sigaction action;
    if (call->mask && sigismember(call->mask, number))
        return false;
    return !call->restarts || sigaction(number, NULL, &action) < 0 ||
           !(action.sa_flags & SA_RESTART);
}

int signals_enter_wait(const struct call *call)
{
    if (!is_first(call))
        return 0;
    waiting = call->self;
    for (uint64_t bits = atomic_exchange(&noted, 0); bits; bits &= bits - 1) {
        if (ends_call(call, __builtin_ctzll(bits) + 1)) {
            waiting = NULL;
            return EINTR;
        }
    }
    return 0;
}

void signals_leave_wait(const struct call *call)
{
    if (is_first(call))
        waiting = NULL;
}

static atomic_bool wake_posted;

static void interrupt_first(struct message *message)
{
    (void)message;
    wake_posted = false;
    if (waiting)
        fiber_wake(waiting, EINTR);
}

/* A fault concerns only the fiber that is running. So does the SIGURG with which the scheduler's
 * diagnostics ask a worker what it is doing. `info` may be NULL. */
static bool is_for_running_fiber(int number, const siginfo_t *info)
{
    if (number == SIGURG)
        return info && info->si_code != SI_KERNEL && info->si_pid == getpid();
    return number == SIGPIPE || number == SIGSEGV || number == SIGBUS;
}

/* Returns whether this handler has interrupted another. */
static bool enter_handler(int number, const siginfo_t *info)
{
    bool nested = handling;
    handling = true;
    if (!is_for_running_fiber(number, info) && weft_worker_index() == 0 &&
        run_process == getpid()) {
        int saved = errno;
        noted |= UINT64_C(1) << (number - 1);
        static struct message wake_up = {.run = interrupt_first};
        if (waiting && !atomic_exchange(&wake_posted, true))
            worker_post(this_worker(), &wake_up);
        errno = saved;
    }
    return nested;
}

static void run_plain(int number)
{
    bool nested = enter_handler(number, NULL);
    plain_handlers[number](number);
    handling = nested;
}

static void run_with_info(int number, siginfo_t *info, void *context)
{
    bool nested = enter_handler(number, info);
    info_handlers[number](number, info, context);
    handling = nested;
}

/* The program's handlers for a signal before a change, to report in place of ours. */
struct before {
    sighandler_t plain;
    info_handler *with_info;
};

/* Swaps the program's handler in `action`, if it has one, for ours. */
static struct before wrap(int number, struct sigaction *action)
{
    if (number <= 0 || number >= NSIG)
        return (struct before){0};
    struct before before = {plain_handlers[number], info_handlers[number]};
    sighandler_t handler = action->sa_handler;
    if (handler == SIG_DFL || handler == SIG_IGN || handler == SIG_ERR || handler == run_plain ||
        action->sa_sigaction == run_with_info)
        return before;
    if (action->sa_flags & SA_SIGINFO) {
        info_handlers[number] = action->sa_sigaction;
        action->sa_sigaction = run_with_info;
    } else {
        plain_handlers[number] = handler;
        action->sa_handler = run_plain;
    }
    return before;
}

static void unwrap(struct sigaction *action, struct before before)
{
    if (action->sa_handler == run_plain)
        action->sa_handler = before.plain;
    else if (action->sa_sigaction == run_with_info)
        action->sa_sigaction = before.with_info;
}

HOOK(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction wrapped = action ? *action : (struct sigaction){0};
    struct before before = wrap(number, &wrapped);
    int result = REAL(sigaction)(number, action ? &wrapped : NULL, old);
    if (result == 0 && old)
        unwrap(old, before);
    return result;
}

#define HOOK_SIGNAL(name)                                                                          \
    HOOK(sighandler_t, name, int number, sighandler_t handler)                                     \
    {                                                                                              \
        struct sigaction action = {.sa_handler = handler};                                         \
        struct before before = wrap(number, &action);                                              \
        action.sa_handler = REAL(name)(number, action.sa_handler);                                 \
        unwrap(&action, before);                                                                   \
        return action.sa_handler;                                                                  \
    }

HOOK_SIGNAL(signal)
HOOK_SIGNAL(__sysv_signal) /* what signal means under -std=c11 */
HOOK_SIGNAL(sysv_signal)
HOOK_SIGNAL(bsd_signal)

/* A handler that leaves by a jump never returns to ours. */
#define HOOK_JUMP(name)                                                                            \
    HOOK(void, name, jmp_buf target, int value)                                                    \
    {                                                                                              \
        handling = false;                                                                          \
        REAL(name)(target, value);                                                                 \
        __builtin_unreachable();                                                                   \
    }

HOOK_JUMP(longjmp)
HOOK_JUMP(_longjmp)
HOOK_JUMP(siglongjmp)
HOOK_JUMP(__longjmp_chk)
