/* Reports are written by a copy of the process, made as fork makes one.
 *
 * In the copy nothing else runs, so it needs no locks and no stack changes while it is read. If it
 * trips over damaged memory, only the copy dies. And the program goes on in the meantime.
 * The copy must not call malloc or use a FILE: a thread that it lacks may hold their locks. */
#include "inspect.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <weft/inspect.h>

enum {
    REPORT_STACK = 256 << 10,
    PATIENCE_SECONDS = 20, /* for each fiber, after which the copy is taken to hang */
};

struct registers running_registers[WEFT_WORKERS_MAX];
static int64_t report_time;

struct job {
    int fd;
    void (*body)(void *);
    void *arg;
    struct registers caller;
};

static RACY int reporter_main(void *arg)
{
    const struct job *job = arg;
    if (this_worker())
        running_registers[this_worker()->index] = job->caller;
    bound_worker = NULL; /* there is nobody here to switch to */
    report_time = coarse_ms();

    sigset_t timeout;
    sigemptyset(&timeout);
    sigaddset(&timeout, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &timeout, NULL);
    alarm(PATIENCE_SECONDS);

    /* A connection that the program closes must not stay open here. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        SYSCALL(SYS_dup3, job->fd, fd, 0);
    SYSCALL(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);

    output_to(STDERR_FILENO);
    job->body(job->arg);
    bool written = output_flush();
    symbols_close();
    return (int)SYSCALL(SYS_exit_group, !written);
}

/* Not fork, which runs the program's atfork handlers and later sends it SIGCHLD. Returns the
 * process, or minus the error. */
pid_t report_start(int fd, void (*body)(void *), void *arg)
{
    char *stack =
        mmap(NULL, REPORT_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED)
        return -ENOMEM;
    ucontext_t here;
    getcontext(&here);
    struct job job = {fd, body, arg, registers_of_signal(&here)};

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t reporter = syscall_result(clone(reporter_main, stack + REPORT_STACK, 0, &job));
    if (reporter == -EINVAL) /* qemu-user insists on the signal */
        reporter = syscall_result(clone(reporter_main, stack + REPORT_STACK, SIGCHLD, &job));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, REPORT_STACK);
    return reporter;
}

int report_finish(pid_t reporter)
{
    if (reporter < 0)
        return -reporter;
    int status = 0;
    while (SYSCALL(SYS_wait4, reporter, &status, __WALL, NULL) == -EINTR)
        continue;
    return status == 0 ? 0 : EIO;
}

RACY void say_name(const weft_fiber *fiber)
{
    say(*fiber->name ? "fiber %" PRIu64 " \"%s\"" : "fiber %" PRIu64 "%s", fiber->coro.id,
        fiber->name);
}

RACY void say_origin(const weft_fiber *fiber)
{
    const char *site = describe_address((uintptr_t)notes_of(fiber)->spawn_site - 1);
    /* weft_spawn_with and weft_group_spawn are inline. The next line names their caller. */
    if (strncmp(site, "weft_", 5) == 0 && strchr(site, '\n')[1] != '\0')
        site = strchr(site, '\n') + 1;
    say("  spawned by %.*s\n", (int)strcspn(site, "\n"), site);
}

static RACY void say_wait(const weft_fiber *fiber)
{
    const weft_fiber *owner = owner_awaited_by(fiber);
    say("parked (%s", fiber->wait.kind->name);
    if (owner == fiber->wait.object && owner) {
        say(" of ");
        say_name(owner);
    } else if (owner) {
        say(" %p held by ", fiber->wait.object);
        say_name(owner);
    }
    if (fiber->deadline != WEFT_FOREVER && !fiber->wait.kind->untimed)
        say(", %" PRId64 " ms left", (fiber->deadline - weft_now()) / WEFT_MS);
    say(")");
}

RACY void say_fiber(const weft_fiber *fiber)
{
    alarm(PATIENCE_SECONDS);
    bool started = fiber->coro.state != WEFT_CORO_NEW;
    bool running = started && fiber->worker->running == fiber;
    say_name(fiber);
    say(": ");
    if (weft_fiber_state(fiber) == WEFT_FIBER_PARKED)
        say_wait(fiber);
    else
        say(running ? "running" : started ? "ready" : "not started");
    if (started)
        say(", worker %d", fiber->worker->index);
    int64_t age = report_time - milliseconds_of(notes_of(fiber)->born);
    say(", age %" PRId64 ".%02d s", age / 1000, (int)(age % 1000 / 10));
    if (settings.stack_peak)
        say(", stack peak %zu of %zu KiB", weft_stack_peak(fiber) >> 10,
            fiber->coro.stack->size >> 10);
    say("\n");

    if (running) {
        say_backtrace(running_registers[fiber->worker->index]);
    } else if (fiber->coro.state == WEFT_CORO_SUSPENDED) {
        for (const weft_coro *coro = fiber->coro.innermost; coro && coro != &fiber->coro;
             coro = coro->caller)
            say_backtrace(registers_of_context(&coro->context));
        say_backtrace(registers_of_context(&fiber->coro.context));
    }
    say_origin(fiber);
}

/* The copy may have been made halfway through a change to the list. Its forward links are still
 * whole then, or end in a link to itself. */
RACY void for_each_fiber(void (*visit)(const weft_fiber *))
{
    for (int i = 0; i < runtime.worker_count; i++) {
        const struct list *fibers = &runtime.workers[i].fibers;
        for (struct list *link = fibers->next; link != fibers && link != link->next;
             link = link->next)
            visit(container_of(link, weft_fiber, sibling));
    }
}

static void say_paragraph(const weft_fiber *fiber)
{
    say("\n");
    say_fiber(fiber);
}

void say_all_fibers(void)
{
    for_each_fiber(say_paragraph);
}
