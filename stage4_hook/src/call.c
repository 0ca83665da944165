/* The beginning, the waits and the end of every hooked call. */
#include "hook.h"

#include <weft/hooks.h>

#define SHORTEST_NAP (100 * WEFT_US)
#define LONGEST_NAP (20 * WEFT_MS)

uint64_t first_fiber;
_Atomic pid_t run_process;

static void run_begins(void)
{
    first_fiber = weft_self()->coro.id;
    run_process = getpid();
}

static struct extension extension = {sizeof(struct hook_state), .run_begins = run_begins};

AT_LOAD static void add_extension(void)
{
    extension_add(&extension);
}

struct hook_state *hook_state(const weft_fiber *fiber)
{
    return extension_state(&extension, fiber);
}

int hook_checkpoint(weft_fiber *self)
{
    return hook_state(self)->no_yield ? interruption(self) : checkpoint(self);
}

bool weft_set_hooks(bool on)
{
    weft_fiber *self = weft_self();
    if (!self)
        return false;
    bool before = !hook_state(self)->no_park;
    hook_state(self)->no_park = !on;
    return before;
}

bool runtime_is_usable(void)
{
    /* Only the kernel can tell a child of vfork from its parent: they share all their memory. */
    return !in_signal_handler() && run_process == getpid();
}

bool call_begin(struct call *call)
{
    weft_fiber *self = weft_self();
    if (!self || hook_state(self)->no_park || self->state != WEFT_FIBER_RUNNING ||
        !runtime_is_usable())
        return false;
    *call = (struct call){.self = self, .saved_errno = errno_get()};
    signals_forget(call);
    return true;
}

long call_end(const struct call *call, long result)
{
    /* A call that succeeds must not show the EAGAIN that it met on the way. */
    errno_set(result < 0 ? (int)-result : call->saved_errno);
    return result < 0 ? -1 : result;
}

static int park_until(weft_fiber *self, struct fd_waiter *waiters, size_t count, weft_time until)
{
    if (count == 0)
        return weft_sleep_until(until) < 0 ? errno_get() : 0;
    weft_scope scope = weft_deadline(until);
    int reason = fd_wait_any(self, waiters, count);
    weft_scope_end(scope);
    /* The call's own timeout is for the caller to report. The fiber's deadline is an error. */
    return reason == ETIMEDOUT && until <= self->deadline ? 0 : reason;
}

int call_wait(struct call *call, struct fd_waiter *waiters, size_t count, weft_time until)
{
    int reason = interruption(call->self);
    if (reason || (reason = signals_enter_wait(call)))
        return reason;
    reason = park_until(call->self, waiters, count, until);
    signals_leave_wait(call);

    if (reason == 0 || reason == EINTR) /* the next wait decides what the signal means */
        return 0;
    if (reason == ETIMEDOUT || reason == ECANCELED || reason == EBADF)
        return reason;

    /* epoll refuses the descriptor, or the runtime is out of descriptors or memory. The real call
     * would not fail for that, so make do with the clock, or with the thread's own sleep. */
    if (count > 0)
        return call_nap(call, until);
    SYSCALL(SYS_nanosleep, &(struct timespec){0, SHORTEST_NAP}, NULL);
    return weft_yield();
}

int call_nap(struct call *call, weft_time until)
{
    if (call->nap < LONGEST_NAP)
        call->nap += SHORTEST_NAP + call->nap / 4;
    weft_time end = weft_after(call->nap < LONGEST_NAP ? call->nap : LONGEST_NAP);
    return call_wait(call, NULL, 0, end < until ? end : until);
}
