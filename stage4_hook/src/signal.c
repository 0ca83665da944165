/* Signal handlers. The hooks need two facts about them: that one is running, since it must not
 * park, and that one has run, since that ends a wait with EINTR. So each handler that the program
 * installs is called through one of ours.
 *
 * A signal interrupts one thread, and Linux picks the main thread if it can. The first fiber stands
 * for the thread that called weft_run: a handler that runs there ends that fiber's wait, and no
 * other's. To wake a fiber needs locks, which a handler must not take. So it posts a message to
 * the worker.
 *
 *     the first fiber                      a handler on its thread
 *     1. say that it is waiting            1. note the signal
 *     2. look for noted signals            2. if the fiber is waiting, post the message
 *     3. park
 *
 * At whatever point the handler runs, either the fiber sees the signal or the handler sees that the
 * fiber is waiting. The worker reads the message only after the fiber has parked. */
#include "hook.h"

#include <setjmp.h>

/* The program's handlers. One that takes only the number ignores the other two arguments. */
typedef void handler(int number, siginfo_t *info, void *context);
static handler *_Atomic handlers[NSIG];

_Thread_local volatile bool in_signal_handler;
_Atomic uint64_t noted_signals;
static weft_fiber *_Atomic waiting;
static atomic_bool posted;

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
    if (!hook_state(call->self)->is_first)
        return 0;
    waiting = call->self;
    for (uint64_t bits = atomic_exchange(&noted_signals, 0); bits; bits &= bits - 1) {
        if (ends_call(call, __builtin_ctzll(bits) + 1)) {
            waiting = NULL;
            return EINTR;
        }
    }
    return 0;
}

void signals_leave_wait(const struct call *call)
{
    if (waiting == call->self)
        waiting = NULL;
}

static void wake_first_fiber(struct message *message)
{
    (void)message;
    posted = false;
    if (waiting)
        fiber_wake(waiting, EINTR);
}

static void run_handler(int number, siginfo_t *info, void *context)
{
    static struct message message = {.run = wake_first_fiber};
    bool nested = in_signal_handler;
    in_signal_handler = true;

    /* A fault concerns only the fiber that is running. So does the SIGURG with which the
     * scheduler's diagnostics ask a worker what it is doing. */
    bool for_running_fiber =
        number == SIGPIPE || number == SIGSEGV || number == SIGBUS ||
        (number == SIGURG && info && info->si_code != SI_KERNEL && info->si_pid == getpid());
    if (!for_running_fiber && weft_worker_index() == 0 && getpid() == run_process) {
        int saved = errno;
        noted_signals |= UINT64_C(1) << (number - 1);
        if (waiting && !atomic_exchange(&posted, true))
            worker_post(this_worker(), &message);
        errno = saved;
    }
    handlers[number](number, info, context);
    in_signal_handler = nested;
}

static void run_plain_handler(int number)
{
    run_handler(number, NULL, NULL);
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_handler == run_plain_handler || action->sa_sigaction == run_handler;
}

/* Swaps the program's handler in `action`, if it has one, for ours. Returns its previous one.
 *
 * ThreadSanitizer gives us its own handler, which saves each signal for a moment when the tool
 * holds none of its locks. Ours would run at once, call into the tool, and could deadlock. */
static handler *wrap(int number, struct sigaction *action)
{
    if (number <= 0 || number >= NSIG || UNDER_TSAN)
        return NULL;
    sighandler_t given = action->sa_handler;
    if (given == SIG_DFL || given == SIG_IGN || given == SIG_ERR || is_ours(action))
        return handlers[number];
    handler *previous = atomic_exchange(&handlers[number], action->sa_sigaction);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction = run_handler;
    else
        action->sa_handler = run_plain_handler;
    return previous;
}

HOOK(int, sigaction, int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction wrapped = action ? *action : (struct sigaction){0};
    handler *previous = wrap(number, &wrapped);
    int result = REAL(sigaction)(number, action ? &wrapped : NULL, old);
    if (result == 0 && old && is_ours(old))
        old->sa_sigaction = previous;
    return result;
}

#define HOOK_SIGNAL(name)                                                                          \
    HOOK(sighandler_t, name, int number, sighandler_t given)                                       \
    {                                                                                              \
        struct sigaction action = {.sa_handler = given};                                           \
        handler *previous = wrap(number, &action);                                                 \
        action.sa_handler = REAL(name)(number, action.sa_handler);                                 \
        if (is_ours(&action))                                                                      \
            action.sa_sigaction = previous;                                                        \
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
        in_signal_handler = false;                                                                 \
        REAL(name)(target, value);                                                                 \
        __builtin_unreachable();                                                                   \
    }

HOOK_JUMP(longjmp)
HOOK_JUMP(_longjmp)
HOOK_JUMP(siglongjmp)
HOOK_JUMP(__longjmp_chk)
