/* Groups: child fibers that their parent waits for.
 *
 * A child is in the group's list from before it starts until its last cleanup. That cleanup runs
 * after the child has closed its own groups and run its destructors. */
#include "scheduler.h"

#include <stdlib.h>
#include <weft/group.h>
#include <weft/internal/sized.h>

struct weft_group {
    struct cleanup abandon; /* in case the parent ends without closing it */
    weft_fiber *parent;
    weft_time deadline;
    bool marked; /* see scope_mark; children get it with the deadline */

    struct wait_lock lock; /* guards the rest; only the fiber that frees it waits under it */
    bool cancelled;
    struct list children;
    struct list closer; /* the wait queue for weft_group_close */
};

struct child {
    struct cleanup leave;
    struct list link;
    weft_group *group;
    weft_fiber *fiber;
};

static void leave_group(struct cleanup *cleanup)
{
    struct child *child = container_of(cleanup, struct child, leave);
    weft_group *group = child->group;
    wait_lock(&group->lock);
    list_remove(&child->link);
    /* Only now is it known whether the children ended in time: the parent may run much later. */
    if (list_is_empty(&group->children) && first_waiter(&group->closer))
        wake_first(&group->closer, interruption(group->parent));
    wait_unlock(&group->lock);
    free(child);
}

static void abandon_group(struct cleanup *cleanup)
{
    weft_group *group = container_of(cleanup, weft_group, abandon);
    weft_group_cancel(group);
    weft_group_close(group);
}

weft_group *weft_group_open(void)
{
    weft_fiber *self = fiber_self("weft_group_open");
    weft_group *group = malloc(sizeof *group);
    if (!group)
        return NULL;
    *group = (weft_group){.abandon.run = abandon_group, .parent = self, .deadline = self->deadline};
    group->marked = self->marked;
    list_init(&group->children);
    list_init(&group->closer);
    fiber_add_cleanup(self, &group->abandon);
    return group;
}

int weft_group_spawn_sized(weft_group *group, void (*fn)(void *), void *arg,
                           const struct weft_fiber_options *given, size_t given_size)
{
    struct weft_fiber_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return -1;
    options.detached = true;
    struct child *child = malloc(sizeof *child);
    weft_fiber *fiber = child ? fiber_create(fn, arg, &options) : NULL;
    if (!fiber) {
        free(child);
        return -1;
    }
    *child = (struct child){.leave.run = leave_group, .group = group, .fiber = fiber};
    fiber->deadline = group->deadline;
    fiber->marked = group->marked;
    fiber_add_cleanup(fiber, &child->leave);

    wait_lock(&group->lock);
    bool cancelled = group->cancelled;
    if (!cancelled)
        list_append(&group->children, &child->link);
    wait_unlock(&group->lock);
    if (cancelled) {
        weft_coro_destroy(&fiber->coro);
        free(child);
        return errno_result(ECANCELED);
    }
    bool held = !weft_self() && runtime_hold(); /* the run may end as soon as the child has */
    fiber_start(fiber, &options, __builtin_return_address(0));
    if (held)
        runtime_release();
    return 0;
}

void weft_group_cancel(weft_group *group)
{
    wait_lock(&group->lock);
    if (!group->cancelled) { /* every child may call this when it fails, and once is enough */
        list_for_each (link, &group->children)
            weft_cancel(container_of(link, struct child, link)->fiber);
    }
    group->cancelled = true;
    wait_unlock(&group->lock);
}

static int wait_for_children(weft_group *group)
{
    static const struct wait_kind closing = {.name = "group"};
    wait_lock(&group->lock);
    if (!list_is_empty(&group->children))
        return wait_in(&group->closer, &group->lock, &closing, group);
    wait_unlock(&group->lock);
    return interruption(group->parent);
}

int weft_group_close(weft_group *group)
{
    weft_fiber *self = fiber_self("weft_group_close");
    if (self != group->parent)
        panic("only the fiber that opened a group may close it");

    int error = wait_for_children(group);
    if (error) {
        /* Children whose own deadline has passed need no cancelling, and should see ETIMEDOUT. */
        if (error != ETIMEDOUT || weft_now() < group->deadline)
            weft_group_cancel(group);
        weft_scope scope = weft_shield();
        wait_for_children(group);
        weft_scope_end(scope);
    }
    list_remove(&group->abandon.link);
    free(group);
    return errno_result(error);
}
