/* Futexes and sched_yield, from which code builds waits of its own. A futex wait sleeps while a
 * word of memory has a given value. C++ uses it for std::future, latches and static variables. libc
 * has no function for it, so such code calls syscall(), and that is what we hook. */
#include "threads.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdarg.h>

static int attempt_futex(struct thread_wait *wait)
{
    return __atomic_load_n((int *)wait->object, __ATOMIC_SEQ_CST) == wait->value ? EBUSY : 0;
}

static long futex_wait(int *word, int operation, int value, const struct timespec *timeout)
{
    static const struct wait_kind kind = {.name = "futex"};
    clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    bool is_length = (operation & FUTEX_CMD_MASK) == FUTEX_WAIT; /* its timeout is not a moment */
    weft_time until = is_length ? after_timeout(timeout) : moment_of(clock, timeout);
    struct thread_wait wait = {call_begin(), &kind, word, until, attempt_futex, .value = value};
    wait.interruptible = wait.ends_at_wake = true;
    return call_end(&wait.call, attempt_futex(&wait) == 0 ? -EAGAIN : -thread_wait(&wait));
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

    int command = number == SYS_futex ? (int)a[1] & FUTEX_CMD_MASK : -1;
    if ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && a[0] &&
        is_valid_timeout((void *)a[3]) && caller_kind(CALLER) != CALLER_ALLOCATOR && can_park())
        return futex_wait((int *)a[0], (int)a[1], (int)a[2], (void *)a[3]);
    note_system_call(number);

    long result = REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if ((command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) && result >= 0)
        result += wake_fibers((void *)a[0], (int)(a[2] - result));
    return result;
}

/* The library's own system calls need nothing from the hook above. */
AT_LOAD static void bypass_hook(void)
{
    void *real = next_definition("syscall");
    if (real)
        libc_syscall = real;
}

void wait_while_equal(void *word, int value)
{
    int saved = errno_get();
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
    errno_set(saved);
}

void wake_word(void *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* The caller is waiting in a loop for a fiber or for a thread, so we let both kinds run. */
HOOK(int, sched_yield, void)
{
    if (caller_kind(CALLER) != CALLER_ALLOCATOR && can_park())
        weft_yield();
    return REAL(sched_yield)();
}
