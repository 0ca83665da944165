/* A lock that makes the fiber wait, and not its worker. */
#pragma once

/* ---- Step 2.2 ---- */

typedef struct weft_mutex weft_mutex;

/* Errors: ENOMEM. */
weft_mutex *weft_mutex_create(void);

/* Frees a mutex that no fiber holds or waits for. NULL is ignored. */
void weft_mutex_destroy(weft_mutex *mutex);

/* Waits until the calling fiber is the only one that holds the mutex. The fiber may yield and wait
 * while it holds the mutex. On one worker, fibers get the mutex in the order in which they asked
 * for it: one that unlocks and locks again goes behind those that wait. No deadline ends this wait,
 * so it cannot fail. To lock a mutex that the fiber holds already stops the program. */
void weft_mutex_lock(weft_mutex *mutex);

/* To unlock a mutex that the fiber does not hold stops the program. */
void weft_mutex_unlock(weft_mutex *mutex);
