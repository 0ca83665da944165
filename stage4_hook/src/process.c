/* Telling a child process from its parent, without a system call in every hook.
 *
 * A child of fork has a copy of the runtime's memory, and a child of vfork shares it, but neither
 * has the workers. fork tells us of the child through pthread_atfork. The other ways to make a
 * process do not, so their hooks set `may_be_child`. We call getpid only while that is set. */
#include "hook.h"

#include <stdarg.h>

_Atomic pid_t run_process;
static _Thread_local bool may_be_child;

static void forget_process(void)
{
    run_process = 0;
}

AT_LOAD static void watch_processes(void)
{
    pthread_atfork(NULL, NULL, forget_process);
}

/* Not inlined: a caller might keep the thread-local's address while its fiber changes thread. */
__attribute__((noinline)) bool runtime_is_usable(void)
{
    if (!run_process || in_signal_handler)
        return false;
    if (may_be_child)
        may_be_child = getpid() != run_process;
    return !may_be_child;
}

void note_system_call(long number)
{
#ifdef SYS_fork /* AArch64 has only clone */
    may_be_child |= number == SYS_fork;
#endif
    may_be_child |= number == SYS_clone || number == SYS_clone3;
}

/* The child runs on the parent's stack, and would overwrite a frame of ours that the parent still
 * needs. So the last line must compile to a jump, which leaves no frame. hooks.mk sets the flags
 * that make sure of that. */
HOOK(pid_t, vfork, void)
{
    may_be_child = true;
    return REAL(vfork)();
}

HOOK(pid_t, _Fork, void)
{
    may_be_child = true;
    return REAL(_Fork)();
}

HOOK(int, clone, int (*fn)(void *), void *stack, int flags, void *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    void *parent_id = va_arg(rest, void *), *tls = va_arg(rest, void *);
    void *child_id = va_arg(rest, void *);
    va_end(rest);
    may_be_child = true;
    return REAL(clone)(fn, stack, flags, arg, parent_id, tls, child_id);
}
