/* Cycles of locks and joins.
 *
 * A fiber in a join or a lock waits for one other fiber, the owner. Only a new wait can close a
 * cycle, so each follows the chain of owners to see whether it leads back.
 *
 * Such fibers are in a hash table of blocked fibers. A fiber cannot leave the table, and so its
 * wait, without the table's lock. So while we hold that, the fiber releases nothing and what it
 * waits for is not freed. A cycle seen under the lock is therefore real, and the last fiber to
 * enter one sees it. An owner that is not in the table may be gone, and is never looked at. */
#include "inspect.h"

#include <fcntl.h>
#include <string.h>

enum { CYCLE_MAX = 1000 }; /* fibers; it bounds the time that one wait can take */

enum { TABLE_BITS = 14 };

static struct spinlock table_lock;
static weft_fiber *table[1 << TABLE_BITS];

/* The pointer to `fiber` in the table, or the NULL at the end of the chain where it belongs. */
static RACY weft_fiber **place_of(const weft_fiber *fiber)
{
    weft_fiber **place = &table[(uintptr_t)fiber * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS)];
    while (*place && *place != fiber)
        place = &notes_of(*place)->next_blocked;
    return place;
}

static RACY bool closes_cycle(const weft_fiber *start)
{
    const weft_fiber *fiber = start;
    for (int length = 0; length < CYCLE_MAX; length++) {
        if (!*place_of(fiber) || weft_fiber_state(fiber) != WEFT_FIBER_PARKED)
            return false;
        const weft_fiber *next = owner_awaited_by(fiber);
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
    const weft_fiber *owner = owner_awaited_by(fiber);
    if (owner)
        say("f%" PRIu64 " [label=\" %s \"];\n", owner->coro.id, fiber->wait.kind->name);
    else
        say("\"%p\";\n    \"%p\" [shape=box, label=\"%s\"];\n", fiber->wait.object,
            fiber->wait.object, fiber->wait.kind->name);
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
         fiber = owner_awaited_by(fiber) == cycle ? NULL : owner_awaited_by(fiber))
        draw_wait(fiber);
    if (!cycle)
        for_each_fiber(draw_wait);
    say("}\n");
    output_flush();
    output_to(STDERR_FILENO);
}

static RACY void write_cycle(void *arg)
{
    const weft_fiber *start = arg, *fiber = start;
    if (!closes_cycle(start))
        return; /* a cancellation broke it before the copy was made */
    say("weft: deadlock: these fibers wait for each other in a cycle\n");
    do {
        say("\n");
        say_fiber(fiber);
        fiber = owner_awaited_by(fiber);
    } while (fiber != start);
    say("\n");
    draw_waits(start);
}

/* The program goes on after the report: its other fibers may have work to do. */
void cycle_block(weft_fiber *fiber)
{
    /* Nobody waits for a detached fiber that holds no lock, so most waits need no global lock. */
    if (!settings.reports || (fiber->detached && fiber->locks_held == 0))
        return;
    spin_lock(&table_lock);
    notes_of(fiber)->blocked = true;
    notes_of(fiber)->next_blocked = NULL;
    *place_of(fiber) = fiber;
    bool found = closes_cycle(fiber);
    spin_unlock(&table_lock);
    if (found && report_finish(report_start(STDERR_FILENO, write_cycle, fiber)) != 0) {
        static const char line[] = "weft: deadlock: fibers wait for each other in a cycle\n";
        SYSCALL(SYS_write, STDERR_FILENO, line, sizeof line - 1);
    }
}

void cycle_unblock(weft_fiber *fiber)
{
    if (!notes_of(fiber)->blocked)
        return;
    spin_lock(&table_lock);
    notes_of(fiber)->blocked = false;
    *place_of(fiber) = notes_of(fiber)->next_blocked;
    spin_unlock(&table_lock);
}
