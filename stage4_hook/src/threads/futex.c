/* Futexes and sched_yield, from which code builds waits of its own. C++ does, for std::future, for
 * latches and for the guard of a static variable. libc has no futex function, so it uses syscall.
 */
#include "threads.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdarg.h>

#ifdef SYS_fork /* AArch64 has only clone */
#define FORK_NUMBER SYS_fork
#else
#define FORK_NUMBER SYS_clone
#endif

static int attempt_futex(struct thread_wait *wait)
{
    return __atomic_load_n((int *)wait->object, __ATOMIC_SEQ_CST) == wait->argument ? EBUSY : 0;
}

static long futex_wait(const struct call *call, int *word, int operation, int value,
                       const struct timespec *timeout)
{
    static const struct wait_kind kind = {.name = "futex"};
    struct thread_wait wait = {*call, &kind, word, .attempt = attempt_futex, .argument = value};
    wait.interruptible = true;
    wait.call.restarts = !timeout;
    if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT) /* its timeout is a length, not a moment */
        wait.until = after_timeout(timeout);
    else
        set_until(&wait, operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                  timeout);
    wait.ends_at_wake = true;
    return call_end(call, attempt_futex(&wait) == 0 ? -EAGAIN : -thread_wait(&wait));
}

static bool is_wait(const long *arguments)
{
    int command = (int)arguments[1] & FUTEX_CMD_MASK;
    return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && arguments[0] &&
           is_valid_timeout((void *)arguments[3]);
}

static bool is_wake(const long *arguments)
{
    int command = (int)arguments[1] & FUTEX_CMD_MASK;
    return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET;
}

/* A system call has at most six arguments. To read one that was not given does no harm. */
EXPORT long syscall(long number, ...) __attribute__((no_sanitize("address")));

HOOK(long, syscall, long number, ...)
{
    va_list rest;
    va_start(rest, number);
    long a[6];
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(rest, long);
    va_end(rest);

    struct call call;
    if (number == SYS_futex && is_wait(a) && caller_kind(CALLER) != CALLER_ALLOCATOR &&
        call_begin(&call))
        return futex_wait(&call, (int *)a[0], (int)a[1], (int)a[2], (void *)a[3]);
    if (number == SYS_clone || number == SYS_clone3 || number == FORK_NUMBER)
        child_may_follow();

    long result = REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (number == SYS_futex && is_wake(a) && result >= 0)
        result += wake_fibers((void *)a[0], (int)(a[2] - result));
    return result;
}

void wait_while_equal(void *word, int value)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
}

void wake_word(void *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* The caller spins until another task does something, and that may be a fiber or a thread. */
HOOK(int, sched_yield, void)
{
    struct call call;
    if (caller_kind(CALLER) != CALLER_ALLOCATOR && call_begin(&call))
        weft_yield();
    return REAL(sched_yield)();
}
