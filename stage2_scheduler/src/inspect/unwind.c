/* Backtraces of stacks other than the caller's. It runs only in a report's process.
 *
 * libc's backtrace starts from its caller, but it knows how to step from a signal handler to the
 * code that was interrupted, by the registers that the kernel saved. So we send ourselves a signal,
 * put another stack's registers in their place, and call backtrace from the handler. */
#include "inspect.h"

#include <execinfo.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

enum {
    FRAMES_MAX = 64,
    UNWIND_SIGNAL = SIGFPE, /* TSan delays most others, and Valgrind cannot take SIGSYS */
};

/* Where a ucontext_t keeps each register, and where the assembly switch does, in words. */
#if defined(__x86_64__)
#define EACH_REGISTER(X) X(pc, gregs[REG_RIP]) X(sp, gregs[REG_RSP]) X(frame, gregs[REG_RBP])
enum { SAVED_FRAME = 6, SAVED_PC = 7, SAVED_WORDS = 8 };
#elif defined(__aarch64__)
#define EACH_REGISTER(X) X(pc, pc) X(sp, sp) X(frame, regs[29]) X(link, regs[30])
enum { SAVED_FRAME = 10, SAVED_PC = 11, SAVED_WORDS = 22 };
#else
#define EACH_REGISTER(X) (void)machine;
#endif
#define LOAD(ours, theirs) registers.ours = machine->theirs;
#define STORE(ours, theirs) machine->theirs = start.ours;

struct registers registers_of_signal(const void *ucontext)
{
    const mcontext_t *machine = &((const ucontext_t *)ucontext)->uc_mcontext;
    struct registers registers = {0};
    EACH_REGISTER(LOAD)
    return registers;
}

RACY struct registers registers_of_context(const struct context *context)
{
#ifdef ASM_SWITCH
    const uintptr_t *saved = context->saved;
    struct registers registers = {saved[SAVED_PC], (uintptr_t)(saved + SAVED_WORDS),
                                  saved[SAVED_FRAME], 0};
#else
    struct registers registers = registers_of_signal(context->saved);
#endif
    registers.pc -= registers.pc != 0; /* from the return address back into the call */
    return registers;
}

static struct registers start;
static void *frames[FRAMES_MAX];
static sigjmp_buf done;

/* A damaged stack ends in a fault, which also comes here. The frames found until then remain. */
static void on_signal(int number, siginfo_t *info, void *ucontext)
{
    (void)info;
    if (number == UNWIND_SIGNAL) {
        mcontext_t *machine = &((ucontext_t *)ucontext)->uc_mcontext;
        EACH_REGISTER(STORE)
        backtrace(frames, FRAMES_MAX);
    }
    siglongjmp(done, 1);
}

static void find_frames(void)
{
    static const int numbers[] = {UNWIND_SIGNAL, SIGSEGV, SIGBUS, SIGABRT};
    memset(frames, 0, sizeof frames);
    if (sigsetjmp(done, true))
        return;
    sigset_t wanted;
    sigemptyset(&wanted);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        sigaction(numbers[i],
                  &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
        sigaddset(&wanted, numbers[i]);
    }
    sigprocmask(SIG_UNBLOCK, &wanted, NULL);
    kill(getpid(), UNWIND_SIGNAL);
}

/* Leaves out the frames that lie under every fiber, and those of the report itself. */
static void say_frame(uintptr_t address)
{
    static const char *const dull[] = {"fiber_main ",    "first_main ", "coro_main ",
                                       "context_start ", "schedule ",   "report_start ",
                                       "dump_fibers "};
    for (const char *line = describe_address(address); *line; line = strchr(line, '\n') + 1) {
        bool shown = true;
        for (size_t i = 0; i < sizeof dull / sizeof *dull; i++)
            shown &= strncmp(line, dull[i], strlen(dull[i])) != 0;
        if (shown)
            say("    %.*s\n", (int)strcspn(line, "\n"), line);
    }
}

void say_backtrace(struct registers registers)
{
    if (!registers.sp) {
        say("    (no backtrace)\n");
        return;
    }
    start = registers;
    find_frames();

    int i = 0;
    while (i < FRAMES_MAX && (uintptr_t)frames[i] != start.pc) /* the handler's own */
        i++;
    say_frame(start.pc);
    int repeats = 0;
    for (i++; i < FRAMES_MAX && frames[i]; i++) {
        if (frames[i] == frames[i - 1])
            repeats++;
        else
            say_frame((uintptr_t)frames[i] - 1);
        if (repeats && (i + 1 == FRAMES_MAX || frames[i + 1] != frames[i])) {
            say("    (the same call %d more times)\n", repeats);
            repeats = 0;
        }
    }
    if (frames[FRAMES_MAX - 1])
        say("    (deeper frames are left out)\n");
}
