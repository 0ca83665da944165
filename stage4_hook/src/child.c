/* waitpid and its relatives. They can wait for things that no descriptor reports, such as any child
 * in a process group, or a child that stops. So the hooks ask with WNOHANG, which means "do not
 * block", and take naps in between. */
#include "retry.h"

#include <sys/resource.h>
#include <sys/wait.h>

enum { BY_PIDFD = 3 }; /* P_PIDFD, which glibc names only from 2.36 */

/* Call it when no child was ready. On a thread, the SIGCHLD of a child that ends does not make the
 * wait for that child fail, because the kernel looks for a child before it looks for a signal. So
 * after a nap that failed, we too ask once more before we give up. */
static bool ask_again(struct call *call, int options, int *error)
{
    if (options & WNOHANG)
        spend_budget(call->self); /* the caller may be asking again and again */
    if (options & WNOHANG || *error)
        return false;
    call->restarts = true;
    *error = call_nap(call, WEFT_FOREVER);
    return true;
}

HOOK(pid_t, wait4, pid_t pid, int *status, int options, struct rusage *usage)
{
    if (!can_park())
        return REAL(wait4)(pid, status, options, usage);
    struct call call = call_begin();
    long child;
    int error = 0;
    do
        child = SYSCALL(SYS_wait4, pid, status, options | WNOHANG, usage);
    while (child == 0 && ask_again(&call, options, &error));
    return call_end(&call, child == 0 ? -error : child);
}

EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}

EXPORT pid_t waitpid(pid_t pid, int *status, int options)
{
    return wait4(pid, status, options, NULL);
}

EXPORT pid_t wait(int *status)
{
    return wait4(-1, status, 0, NULL);
}

HOOK(int, waitid, idtype_t type, id_t id, siginfo_t *info, int options)
{
    if (!can_park() || ((int)type == BY_PIDFD && is_nonblocking((int)id)))
        return REAL(waitid)(type, id, info, options);
    struct call call = call_begin();
    siginfo_t unwanted = {0};
    info = info ? info : &unwanted;
    long result;
    int error = 0;
    do
        result = SYSCALL(SYS_waitid, type, id, info, options | WNOHANG, NULL);
    while (result == 0 && info->si_pid == 0 && ask_again(&call, options, &error));
    return call_end(&call, result == 0 && info->si_pid == 0 ? -error : result);
}
