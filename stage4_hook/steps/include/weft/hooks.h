/* Hooks: the runtime defines some of libc's functions itself, so that code which has never heard of
 * fibers makes only its own fiber wait. This header declares nothing, because libc's headers do.
 *
 * The kernel is the specification. On a fiber, a hooked call gives the result that it would give on
 * a thread, and if it fails, the same errno. Outside a fiber it is libc's own call, also before
 * main starts. A deadline makes a hooked call that waits fail with ETIMEDOUT. All that the earlier
 * stages promised still holds.
 *
 * Not asked for: being interrupted by signals; SO_RCVTIMEO and SO_SNDTIMEO; closing a descriptor
 * while a fiber waits on it; descriptors from 65,536 up; a hooked call in a coroutine that a fiber
 * has resumed. Also not asked for: a further sleep in a scope whose deadline has already ended one.
 */
#pragma once

/* ---- Step 4.1: sleep, usleep and nanosleep ----
 *
 * The sleeps of many fibers overlap, and none ends early, however long or short it is. nanosleep
 * refuses a negative time, and nanoseconds outside 0 to 999,999,999, with EINVAL. When a deadline
 * ends it, `sleep` returns a number above 0 if a second or more was left.
 */

/* ---- Step 4.2: read, write, accept, connect and poll ----
 *
 * They work on descriptors that the program made and closes by itself, without weft_io_adopt:
 * stream sockets, pipes and regular files. A closed descriptor's number may come back as another.
 *
 * On a blocking descriptor the fiber waits, and `write` goes on until it has written everything. If
 * an error or a deadline stops it after a part, it returns the size of that part. On a descriptor
 * that the program has made non-blocking, the calls fail with EAGAIN or EINPROGRESS as usual. The
 * program never finds a descriptor's mode changed, and one from `accept` is blocking. (A hook may
 * change the mode for the length of one system call, but not while its fiber waits.)
 *
 * `poll` takes any number of descriptors, even 0. It waits until one is ready, and reports all that
 * are ready. It skips entries whose descriptor is negative. Its timeout may be 0, or negative for
 * none. When that timeout ends it returns 0.
 */

/* ---- Step 4.3: an unmodified shared library ----
 *
 * A client library that was built without Weft overlaps its waits, whether it is linked or loaded
 * with dlopen. It was compiled with _FORTIFY_SOURCE, as the libraries of most Linux systems are. So
 * where the compiler knew a buffer's size, it calls __read_chk and __poll_chk in place of read and
 * poll. Hook these too. They must still stop the program if the buffer is too small.
 */
