/* Hooks: on a fiber, libc's blocking calls park the fiber and leave its worker free.
 *
 * Linking the library is enough. It defines read, connect, poll, sleep and their families, for the
 * program and for every shared library that the program loads. docs/hooks.md lists them all.
 */
#pragma once

#include <stdbool.h>
#include <weft/api.h>

WEFT_API_BEGIN

/* Turns the hooks on or off for the calling fiber, and returns whether they were on. Each fiber
 * starts with them on. While they are off, a call that waits blocks the worker, and no deadline or
 * cancellation ends it. Off a fiber it does nothing and returns false.
 *
 *     bool before = weft_set_hooks(false);
 *     code_that_must_not_switch();
 *     weft_set_hooks(before);
 */
bool weft_set_hooks(bool on);

WEFT_API_END
