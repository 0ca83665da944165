/* Waiting for signals on a fiber. Unlike a signal handler, the fiber may then call any function. */
#pragma once

#include <weft/api.h>

WEFT_API_BEGIN

typedef struct weft_signals weft_signals;

/* Starts catching `count` signals, on whatever thread they arrive. Any thread may call it.
 * Errors: EINVAL (one cannot be caught), EBUSY (one is in another open set), EMFILE, ENOMEM. */
weft_signals *weft_signals_open(const int *numbers, int count);

/* Waits for one of the signals and returns its number. A signal that came while no fiber waited is
 * kept; repeats of it count as one. Errors: those of weft_read. */
int weft_signals_wait(weft_signals *signals);

/* Puts back the earlier handlers and frees the set. No fiber may be waiting on it; cancel and
 * join that fiber first. NULL is ignored. */
void weft_signals_close(weft_signals *signals);

WEFT_API_END
