/* Hooks: on a fiber, libc's blocking calls park the fiber and leave its worker free.
 *
 * A hook is a function of Weft's that takes the place of the libc function with the same name.
 * Linking the library is enough. It defines read, connect, poll, sleep, pthread_mutex_lock and
 * their relatives, for the program and for every shared library that the program loads.
 * docs/hooks.md lists them all.
 *
 * Thread-locals are not hooked. The fibers of one worker share them all, except errno.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <weft/scope.h>

WEFT_API_BEGIN

/* Like weft_timeout, for calls into a library that knows nothing of Weft. Under weft_timeout, poll
 * can fail with ETIMEDOUT. It never does on a thread, so the library may go wrong.
 *
 * In this scope, a deadline or a cancellation gives a hooked call only a failure that it can also
 * have on a thread. The connection that the call waits on is shut down, so the library finds it
 * broken and does not use it again. A wait that has no such failure, such as on a pipe, goes on.
 * Weft's own calls fail as usual. The children of a group that is opened in the scope follow the
 * same rules. `duration` may be WEFT_FOREVER.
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
 * cancellation ends it. Outside a fiber it does nothing and returns false.
 *
 *     bool before = weft_set_hooks(false);
 *     code_that_must_not_switch();
 *     weft_set_hooks(before);
 */
bool weft_set_hooks(bool on);

WEFT_API_END
