/* Hooks: on a fiber, libc's blocking calls park the fiber and leave its worker free.
 *
 * Linking the library is enough. It defines read, connect, poll, sleep, pthread_mutex_lock and
 * their families, for the program and for every shared library that the program loads.
 * docs/hooks.md lists them all.
 *
 * Thread-locals are not hooked. The fibers of one worker share them all, except errno.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <weft/scope.h>

WEFT_API_BEGIN

/* Like weft_timeout, for a scope that calls a library which knows nothing of Weft. In it, every
 * deadline and cancellation reaches a hooked call only as a failure that the call can also have on
 * a thread. A connection that the call waits on is shut down, so the library finds it broken and
 * does not use it again. A wait that cannot be ended in such a way, such as on a pipe, goes on.
 * Weft's own calls fail as usual. `duration` may be WEFT_FOREVER.
 *
 *     weft_scope scope = weft_library_timeout(200 * WEFT_MS);
 *     PGresult *result = PQexec(database, query);
 *     weft_scope_end(scope);
 */
weft_scope weft_library_timeout(weft_time duration);

/* Like fdopen, but fgets, fprintf and the rest park the fiber where they would block. fclose closes
 * `fd`. The stream has no lock: only one fiber may use it at a time, and no other may call
 * fflush(NULL) meanwhile. Errors: EBADF, EINVAL (`fd` was not opened for `mode`), ENOMEM. */
FILE *weft_fdopen(int fd, const char *mode);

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
