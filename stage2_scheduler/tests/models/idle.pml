/* Idle workers (src/worker.c), for the spin model checker.
 *
 * A producer queues a fiber for each worker. Each fiber keeps its worker for good, so every worker
 * must end up with one: none may sleep while a fiber waits.
 *
 * A CPU may hold a write back while later reads go ahead. So the two writes that matter first go to
 * a buffer, and reach memory at a fence or whenever the `memory` process likes.
 *
 * Each WITHOUT_ option takes a step out, and spin must then find an order that goes wrong. */

#define WORKERS 3

mtype = { AWAKE, ASLEEP, WOKEN_TO_STEAL };
mtype state[WORKERS] = AWAKE;
bool woken[WORKERS];
bool thief_available;
byte queued;

byte buffered_fibers;
bool buffered_asleep[WORKERS];

inline flush_fibers() { d_step { queued = queued + buffered_fibers; buffered_fibers = 0 } }

inline flush_asleep(w)
{
    d_step {
        if
        :: buffered_asleep[w] -> state[w] = ASLEEP; buffered_asleep[w] = false
        :: else
        fi
    }
}

active proctype memory()
{
end: do
    :: atomic { buffered_fibers > 0 -> flush_fibers() }
    :: atomic { buffered_asleep[0] -> flush_asleep(0) }
    :: atomic { buffered_asleep[1] -> flush_asleep(1) }
    :: atomic { buffered_asleep[2] -> flush_asleep(2) }
    od
}

/* After its fence. */
inline wake_a_thief(i)
{
    atomic { i = (thief_available -> 0 : WORKERS); thief_available = false };
    do
    :: i == WORKERS -> break
    :: else ->
        if
        :: atomic { state[i] == ASLEEP -> state[i] = WOKEN_TO_STEAL };
            woken[i] = true; i = WORKERS
        :: atomic { state[i] != ASLEEP -> i++ }
        fi
    od
}

proctype worker(byte self)
{
    byte i;
    mtype was;
    bool stole;
    do
    :: atomic { queued > 0 -> queued-- }; break
    :: queued == 0 -> /* sleep_until_woken */
        buffered_asleep[self] = true;
#ifndef WITHOUT_WORKER_FENCE
        flush_asleep(self);
#endif
        if :: !thief_available -> thief_available = true :: else fi;
#ifndef WITHOUT_LOOKING_AGAIN
        if :: queued > 0 -> goto awake :: else fi;
#endif
        woken[self] -> woken[self] = false; /* a lost wake-up blocks here for ever */
awake:  skip;
        flush_asleep(self);
        atomic { was = state[self]; state[self] = AWAKE };
        if
        :: was == WOKEN_TO_STEAL ->
#ifndef WITHOUT_SETTING_THE_FLAG_AGAIN
            thief_available = true;
#endif
            atomic { stole = queued > 0; queued = queued - stole };
#ifndef WITHOUT_WAKING_THE_NEXT
            if :: queued > 0 -> wake_a_thief(i) :: else fi;
#endif
            if :: stole -> break :: else fi
        :: else
        fi
    od
}

init
{
    byte i, made;
    atomic { run worker(0); run worker(1); run worker(2) };
    for (made : 1 .. WORKERS) {
        buffered_fibers++;
#ifndef WITHOUT_PRODUCER_FENCE
        flush_fibers();
#endif
        wake_a_thief(i)
    }
}
