/* Idle workers (src/idle.c), for the spin model checker.
 *
 * A producer queues a fiber for each worker. Each fiber keeps its worker for good, so every worker
 * must end up with one: none may sleep while a fiber waits.
 *
 * A CPU may hold a write back while later reads go ahead. So the two writes that matter first go to
 * a buffer, and reach memory at a fence or whenever the `memory` process likes.
 *
 * Each WITHOUT_ option takes a step out, and spin must then find an order that goes wrong. */

#define WORKERS 3

mtype = { AWAKE, ASLEEP, SUMMONED };
mtype rest[WORKERS] = AWAKE;
bool bell[WORKERS];
byte queued, sleepers;
short searchers;

byte buffered_fibers;
bool buffered_asleep[WORKERS];

inline flush_fibers() { d_step { queued = queued + buffered_fibers; buffered_fibers = 0 } }

inline flush_asleep(w)
{
    d_step {
        if
        :: buffered_asleep[w] -> rest[w] = ASLEEP; sleepers++; buffered_asleep[w] = false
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

/* idle_summon, after its fence */
inline summon(i)
{
    i = (sleepers == 0 -> WORKERS : 0);
    i = (searchers > 0 -> WORKERS : i);
    do
    :: i == WORKERS -> break
    :: else ->
        if
        :: atomic { rest[i] == ASLEEP -> rest[i] = SUMMONED };
            searchers++; bell[i] = true; i = WORKERS
        :: atomic { rest[i] != ASLEEP -> i++ }
        fi
    od
}

proctype worker(byte self)
{
    byte i;
    mtype was;
    do
    :: atomic { queued > 0 -> queued-- }; break
    :: queued == 0 -> /* idle_sleep */
        buffered_asleep[self] = true;
#ifndef WITHOUT_WORKER_FENCE
        flush_asleep(self);
#endif
#ifndef WITHOUT_LOOKING_AGAIN
        if :: queued > 0 -> goto awake :: else fi;
#endif
        bell[self] -> bell[self] = false; /* a lost wake-up blocks here for ever */
awake:  skip;
        flush_asleep(self);
        sleepers--;
        atomic { was = rest[self]; rest[self] = AWAKE };
        if
        :: was == SUMMONED ->
            searchers--;
#ifndef WITHOUT_SUMMONING_THE_NEXT
            if :: queued > 0 -> summon(i) :: else fi
#endif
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
        summon(i)
    }
}
