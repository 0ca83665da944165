/* Signal handlers: crashes on a fiber, and the dump on SIGQUIT.
 *
 * They last for a run. A crash is reported and then passed to whatever handled the signal before,
 * so the program ends as it would have. A handler that the program installs later replaces ours. */
#include "inspect.h"

#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { SIGNAL_STACK = 256 << 10 }; /* the program's own handler may run on it too */

static const int caught[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGQUIT};
static struct sigaction before[NSIG];
static bool installed[NSIG];

struct crash {
    const weft_fiber *fiber;
    const weft_coro *overflowed; /* or NULL */
    struct registers registers;
};

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static const weft_coro *find_overflow(const weft_fiber *fiber, uintptr_t address, uintptr_t sp)
{
    /* `innermost` is set already if the fault is in the switch itself. */
    const weft_coro *inner = fiber->coro.innermost ? fiber->coro.innermost : weft_coro_self();
    if ((uintptr_t)fiber->coro.stack->base - 1 - address < STACK_GUARD_SIZE)
        return &fiber->coro;
    if (!inner)
        return NULL;
    /* A large frame built without -fstack-clash-protection can land beyond the guard. */
    uintptr_t base = (uintptr_t)inner->stack->base;
    return base - 1 - address < STACK_GUARD_SIZE || base - 1 - sp < WEFT_STACK_MAX ? inner : NULL;
}

static RACY void write_crash(void *arg)
{
    const struct crash *crash = arg;
    say_backtrace(crash->registers);
    say_origin(crash->fiber);
    if (crash->overflowed == &crash->fiber->coro)
        say("  To raise the limit, %s.\n",
            crash->fiber->stack_advice ?: "set .stack_size in the options of weft_spawn_with");
    else if (crash->overflowed)
        say("  That is the stack of a coroutine in the fiber. To raise it, pass a larger "
            "stack_size\n"
            "  where the coroutine is created.\n");
    output_flush();
    trace_save();
}

/* The first line is written here, so that it appears even if no process can be started. */
static void report_crash(int number, const siginfo_t *info, const void *ucontext)
{
    struct crash crash = {weft_self(), NULL, registers_of_signal(ucontext)};
    bool fault = info->si_code > 0;
    if (number == SIGSEGV && fault)
        crash.overflowed = find_overflow(crash.fiber, (uintptr_t)info->si_addr, crash.registers.sp);

    char who[96], line[256];
    panic_culprit(who, sizeof who);
    if (crash.overflowed)
        snprintf(line, sizeof line, "weft: %s: stack overflow: it needs more than %zu KiB\n", who,
                 crash.overflowed->stack->size >> 10);
    else if (fault)
        snprintf(line, sizeof line, "weft: %s: crashed with SIG%s at address 0x%" PRIxPTR "\n", who,
                 sigabbrev_np(number), (uintptr_t)info->si_addr);
    else
        snprintf(line, sizeof line, "weft: %s: got SIG%s\n", who, sigabbrev_np(number));
    SYSCALL(SYS_write, STDERR_FILENO, line, strlen(line));
    report_finish(report_start(STDERR_FILENO, write_crash, &crash));
}

static void pass_on(int number, siginfo_t *info, void *ucontext)
{
    const struct sigaction *action = &before[number];
    if (!has_handler(action)) {
        /* A fault happens again when we return, so the core file shows the real place. */
        sigaction(number, action, NULL);
        if (info->si_code <= 0)
            raise(number);
        return;
    }
    if (action->sa_flags & SA_RESETHAND)
        signal(number, SIG_DFL);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, ucontext);
    else
        action->sa_handler(number);
}

static void on_signal(int number, siginfo_t *info, void *ucontext)
{
    /* Only the first: a program's handler may mend faults as a matter of course. */
    static atomic_bool reported[NSIG];
    int saved = errno;
    if (number == SIGQUIT && runtime.worker_count > 0)
        dump_fibers(STDERR_FILENO);
    else if (weft_self() &&
             (!atomic_exchange(&reported[number], true) || !has_handler(&before[number])))
        report_crash(number, info, ucontext);
    errno = saved;
    if (number != SIGQUIT)
        pass_on(number, info, ucontext);
}

void handlers_install(void)
{
    /* Its first call loads the unwinder, which takes malloc. After a crash that is too late. */
    backtrace(&(void *){NULL}, 1);

    for (size_t i = 0; settings.reports && i < sizeof caught / sizeof *caught; i++) {
        int number = caught[i];
        if (installed[number] || sigaction(number, NULL, &before[number]) < 0 ||
            (number == SIGQUIT && has_handler(&before[number])))
            continue;
        int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | (before[number].sa_flags & SA_NODEFER);
        struct sigaction ours = {
            .sa_sigaction = on_signal, .sa_mask = before[number].sa_mask, .sa_flags = flags};
        installed[number] = sigaction(number, &ours, NULL) == 0;
    }
}

/* A handler that has replaced ours may call ours. That one stays marked as installed, or the next
 * run would make the two call each other for ever. */
void handlers_remove(void)
{
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++) {
        int number = caught[i];
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_sigaction == on_signal)
            sigaction(number, &before[number], NULL);
        if (now.sa_sigaction == on_signal || !has_handler(&now))
            installed[number] = false;
    }
}

/* A handler cannot run on the stack that has just overflowed, so each worker has one for signals.
 */
static _Thread_local void *signal_stack;

void signal_stack_install(void)
{
    stack_t now;
    if (sigaltstack(NULL, &now) < 0 || !(now.ss_flags & SS_DISABLE))
        return;
    void *memory = mmap(NULL, SIGNAL_STACK, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return;
    signal_stack = memory;
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIGNAL_STACK}, NULL);
}

void signal_stack_remove(void)
{
    stack_t now;
    if (!signal_stack || sigaltstack(NULL, &now) < 0)
        return;
    if (now.ss_sp == signal_stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(signal_stack, SIGNAL_STACK);
    signal_stack = NULL;
}
