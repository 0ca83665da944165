/* How other code keeps state with a fiber, and acts when it switches or ends. */
#include "scheduler.h"

struct extension *extensions;
size_t fiber_size = sizeof(weft_fiber);
struct switch_hook *hooks_of_every_fiber;

void extension_add(struct extension *extension)
{
    enum { ALIGNMENT = _Alignof(max_align_t) };
    extension->offset = (fiber_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    fiber_size = extension->offset + extension->state_size;
    extension->next = extensions;
    extensions = extension;
}

/* A fiber's list begins with its own hooks and ends in those that all fibers share. */
void fiber_add_switch_hook(weft_fiber *self, struct switch_hook *hook)
{
    struct switch_hook **first = self ? &self->switch_hooks : &hooks_of_every_fiber;
    hook->next = *first;
    *first = hook;
}

void fiber_remove_switch_hook(weft_fiber *self, struct switch_hook *hook)
{
    struct switch_hook **place = &self->switch_hooks;
    while (*place && *place != hook)
        place = &(*place)->next;
    if (*place)
        *place = hook->next;
}

void fiber_add_cleanup(weft_fiber *self, struct cleanup *cleanup)
{
    list_append(self->cleanups.next, &cleanup->link); /* at the front */
}

void fiber_run_cleanups(weft_fiber *self)
{
    for (struct list *link; (link = list_pop(&self->cleanups));) {
        struct cleanup *cleanup = container_of(link, struct cleanup, link);
        weft_shield();
        cleanup->run(cleanup);
    }
}
