/* Scopes, which change what may end a fiber's waits. */
#include <weft/internal/wait.h>

int weft_check(void)
{
    weft_fiber *self = fiber_self("weft_check");
    spend_budget(self);
    return errno_result(interruption(self));
}

weft_scope scope_without_deadline(weft_fiber *self)
{
    weft_scope scope = {self->deadline, self->shielded};
    self->deadline = WEFT_FOREVER;
    return scope;
}

weft_scope weft_shield(void)
{
    weft_fiber *self = fiber_self("weft_shield");
    weft_scope scope = scope_without_deadline(self);
    self->shielded = true;
    return scope;
}

/* weft_scope_end must know whether to clear the mark, but weft_scope is public and cannot get
 * another field. No deadline is negative, so we invert the bits of the saved deadline to say so. */
weft_scope scope_mark(weft_fiber *self, weft_scope scope)
{
    if (!self->marked)
        scope.outer_deadline = ~scope.outer_deadline;
    self->marked = true;
    return scope;
}

void weft_scope_end(weft_scope scope)
{
    weft_fiber *self = fiber_self("weft_scope_end");
    bool inverted = scope.outer_deadline < 0;
    self->deadline = inverted ? ~scope.outer_deadline : scope.outer_deadline;
    self->shielded = scope.outer_shielded;
    self->marked &= !inverted;
}
