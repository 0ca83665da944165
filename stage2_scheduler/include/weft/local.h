/* Fiber-local storage: what a thread-local is to a thread. */
#pragma once

#include <weft/api.h>

WEFT_API_BEGIN

#define WEFT_LOCAL_KEYS_MAX 1024

/* Returns a new key, which lasts as long as the process. Any thread may call it. When a fiber
 * ends, `destructor` (unless NULL) gets its value (unless NULL). Destructors run on the fiber,
 * shielded, the last value first, and may wait. Fails with EAGAIN when the keys run out. */
int weft_local_create(void (*destructor)(void *));

/* Sets the calling fiber's value. Errors: EINVAL (no such key), ENOMEM. */
int weft_local_set(int key, void *value);

/* The calling fiber's value, or NULL if it has set none. */
void *weft_local_get(int key);

WEFT_API_END
