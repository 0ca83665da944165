/* Cycles of locks and joins.
 *
 * A fiber in a join or a lock waits for one other fiber, its blocker. Only a new wait can close a
 * cycle, so each follows the chain of blockers to see whether it leads back.
 *
 * runtime.lock guards the `blocked` marks. A marked fiber cannot leave its wait without that lock,
 * so while we hold it the fiber releases nothing and what it waits for is not freed. A cycle seen
 * under the lock is therefore real, and the last fiber to enter one sees it. */
#include "inspect.h"

#include <fcntl.h>
#include <string.h>

enum { CYCLE_MAX = 1000 }; /* fibers; it bounds the time that one wait can take */

static bool closes_cycle(const weft_fiber *start)
{
    const weft_fiber *fiber = start;
    for (int length = 0; length < CYCLE_MAX; length++) {
        if (!fiber || !fiber->blocked || weft_fiber_state(fiber) != WEFT_FIBER_PARKED)
            return false;
        const weft_fiber *next = *fiber->blocker;
        if (next == fiber) /* it has just been handed the lock */
            return false;
        if (next == start)
            return true;
        fiber = next;
    }
    return false;
}

static RACY void draw_wait(const weft_fiber *fiber)
{
    say("    f%" PRIu64 " [label=\"fiber %" PRIu64 "\\n", fiber->coro.id, fiber->coro.id);
    say_escaped(fiber->name);
    say("\"];\n    f%" PRIu64 " -> ", fiber->coro.id);
    if (fiber->blocker && *fiber->blocker)
        say("f%" PRIu64 " [label=\" %s \"];\n", (*fiber->blocker)->coro.id, fiber->waiting_for);
    else
        say("\"%p\";\n    \"%p\" [shape=box, label=\"%s\"];\n", fiber->wait_object,
            fiber->wait_object, fiber->waiting_for);
}

RACY void draw_waits(const weft_fiber *cycle)
{
    if (!settings.deadlock_dot)
        return;
    int fd = open(settings.deadlock_dot, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0) {
        say("weft: cannot write %s: %s\n", settings.deadlock_dot, strerrordesc_np(errno));
        return;
    }
    output_flush();
    output_to(fd);
    say("digraph deadlock {\n");
    for (const weft_fiber *fiber = cycle; fiber;
         fiber = *fiber->blocker == cycle ? NULL : *fiber->blocker)
        draw_wait(fiber);
    if (!cycle)
        list_for_each (link, &runtime.fibers)
            draw_wait(container_of(link, weft_fiber, all));
    say("}\n");
    output_flush();
    output_to(STDERR_FILENO);
}

static RACY void write_cycle(void *arg)
{
    const weft_fiber *start = arg, *fiber = start;
    say("weft: deadlock: these fibers wait for each other in a cycle\n");
    do {
        say("\n");
        say_fiber(fiber);
        fiber = *fiber->blocker;
    } while (fiber != start);
    say("\n");
    draw_waits(start);
}

/* weft_detach may be setting the flag. If we miss that, we only look for a cycle in vain. */
static RACY bool can_be_awaited(const weft_fiber *fiber)
{
    return !fiber->detached || fiber->mutexes_held > 0;
}

/* The program goes on after the report: its other fibers may have work to do. */
void cycle_block(weft_fiber *fiber)
{
    if (!settings.reports || !can_be_awaited(fiber))
        return;
    spin_lock(&runtime.lock);
    fiber->blocked = true;
    pid_t reporter = closes_cycle(fiber) ? report_start(STDERR_FILENO, write_cycle, fiber) : 0;
    spin_unlock(&runtime.lock);
    if (reporter && report_finish(reporter) != 0) {
        static const char line[] = "weft: deadlock: fibers wait for each other in a cycle\n";
        SYSCALL(SYS_write, STDERR_FILENO, line, sizeof line - 1);
    }
}

void cycle_unblock(weft_fiber *fiber)
{
    if (fiber->blocked) {
        spin_lock(&runtime.lock);
        fiber->blocked = false;
        spin_unlock(&runtime.lock);
    }
    fiber->blocker = NULL;
}
