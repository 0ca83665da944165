/* Refusing requests when more arrive than a worker can answer.
 *
 * Requests are answered in order. Under overload the queue grows until each waits as long as its
 * client is willing to, and from then on every answer comes just too late: the worker is always
 * busy and does nothing useful. So a worker that is behind, and finds that a client has given up,
 * refuses the requests that have waited half as long as that one. A refusal is cheap, so the queue
 * stays short enough for the rest. While clients are patient, nothing is refused.
 *
 * After one refusal, the worker goes on refusing until it comes to a request that is not late.
 * That makes no more refusals in all, since only so many requests can be served. But they come
 * in long runs, in which each costs less than it does alone between two handlers. */
#pragma once

#include <stdbool.h>
#include <weft/io.h>

/* One worker's state. It starts as all zeros. */
struct overload {
    weft_time last_look;  /* the tick in which it last asked how long a request had waited */
    weft_time late_since; /* since when every request has had to wait, or 0 */
    weft_time max_wait;   /* a request that has waited longer is refused, */
    weft_time shed_until; /* until this time */
    bool draining;        /* the last request was refused, and so is the next if it is late */
};

/* Whether to refuse what has just been read from this socket. */
bool overload_sheds(struct overload *overload, weft_io io);
