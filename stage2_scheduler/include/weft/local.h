/* Fiber-local storage: under one key, each fiber has a value of its own. */
#pragma once

#include <weft/api.h>

WEFT_API_BEGIN

#define WEFT_LOCAL_KEYS_MAX 1024

/* Returns a new key, which lasts as long as the process. Any thread may call it. When a fiber ends,
 * `destructor` is called with the fiber's value, unless either is NULL. Destructors run on the
 * fiber, shielded (see <weft/scope.h>), and may wait. The value that was added last goes first.
 * Fails with EAGAIN when the keys run out. */
int weft_local_create(void (*destructor)(void *));

/* Sets the calling fiber's value. Errors: EINVAL (no such key), ENOMEM. */
int weft_local_set(int key, void *value);

/* The calling fiber's value, or NULL if it has set none. */
void *weft_local_get(int key);

WEFT_API_END
