/* The beginning, the waits and the end of every hooked call. */
#include "hook.h"

#define SHORTEST_NAP (100 * WEFT_US)
#define LONGEST_NAP (20 * WEFT_MS)

static void begin_run(void)
{
    warn_if_libc_is_first();
    run_process = getpid();
    hook_state(weft_self())->is_first = true;
}

static struct extension extension = {sizeof(struct hook_state), .run_begins = begin_run};

AT_LOAD static void add_state(void)
{
    extension_add(&extension);
}

struct hook_state *hook_state(const weft_fiber *fiber)
{
    return extension_state(&extension, fiber);
}

bool weft_set_hooks(bool on)
{
    weft_fiber *self = weft_self();
    if (!self)
        return false;
    bool before = !hook_state(self)->off;
    hook_state(self)->off = !on;
    return before;
}

unsigned hook_interruptions(void)
{
    return hook_state(fiber_self("hook_interruptions"))->interruptions;
}

bool can_park(void)
{
    /* A fiber that is not RUNNING is in the middle of a wait or a switch already. */
    weft_fiber *self = weft_self();
    return self && self->state == WEFT_FIBER_RUNNING && !hook_state(self)->off &&
           runtime_is_usable();
}

void may_be_spinning(void)
{
    if (can_park())
        spend_budget(weft_self());
}

struct call call_begin(void)
{
    weft_fiber *self = weft_self();
    if (hook_state(self)->is_first && noted_signals) /* they came before this call */
        noted_signals = 0;
    return (struct call){.self = self, .saved_errno = errno_get()};
}

long call_end(const struct call *call, long result)
{
    /* A call that succeeds must not show the EAGAIN that it met on the way. */
    errno_set(result < 0 ? (int)-result : call->saved_errno);
    return result < 0 ? -1 : result;
}

int call_check(struct call *call)
{
    int reason = interruption(call->self);
    hook_state(call->self)->interruptions += reason != 0;
    if (!call->self->marked) /* weft_library_timeout sets the mark */
        return reason;
    call->overdue = reason;
    return 0;
}

int call_wait(struct call *call, struct fd_waiter *waiters, size_t count, weft_time until)
{
    int reason = signals_enter_wait(call);
    if (reason)
        return reason;
    weft_scope scope = call->overdue ? weft_shield() : weft_deadline(WEFT_FOREVER);
    if (count > 0) {
        weft_deadline(until);
        reason = fd_wait_any(call->self, waiters, count);
    } else if (weft_sleep_until(until) < 0) {
        reason = errno_get();
    }
    weft_scope_end(scope);
    signals_leave_wait(call);

    if (reason == 0 || reason == EINTR) /* the next wait decides what the signal means */
        return 0;
    if (reason == ETIMEDOUT && until <= call->self->deadline) /* the call's own timeout */
        return 0;
    if (reason == ETIMEDOUT || reason == ECANCELED)
        return call_check(call);
    /* If epoll refuses the descriptor or is out of memory, the real call would still not fail. */
    return reason == EBADF ? EBADF : call_nap(call, until);
}

weft_time next_nap(struct call *call)
{
    call->nap += SHORTEST_NAP + call->nap / 4;
    return call->nap = MIN(call->nap, LONGEST_NAP);
}

int call_nap(struct call *call, weft_time until)
{
    weft_time end = weft_after(next_nap(call));
    return call_wait(call, NULL, 0, MIN(end, until));
}
