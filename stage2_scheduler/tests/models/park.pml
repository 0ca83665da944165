/* Park and wake (src/park.c), for the spin model checker.
 *
 * One fiber waits for an event. The event comes, or a cancellation, or both, at any moment. In every
 * order the fiber must be resumed, only once, and only when it is off its stack.
 *
 * Each WITHOUT_ option takes a step out, and spin must then find an order that goes wrong. */

mtype = { RUNNING, PARKED, READY };
mtype state = RUNNING;

bool lock, event, listed; /* the object: its lock, its condition, its queue of waiters */
bool cancelled;
bool on_stack = true;
byte inbox; /* how many times the fiber is in its worker's inbox */

inline acquire() { atomic { !lock -> lock = true } }

/* fiber_claim */
inline claim(won)
{
#ifdef WITHOUT_COMPARE_AND_SWAP
    won = (state == PARKED);
    if :: won -> state = READY :: else fi
#else
    atomic { won = (state == PARKED); if :: won -> state = READY :: else fi }
#endif
}

/* fiber_ready */
inline ready()
{
#ifdef WITHOUT_SENDING_HOME
    assert(!on_stack); /* the waker's own worker would run it now */
#endif
    inbox++
}

active proctype fiber_and_its_worker()
{
    bool won;
    acquire();
    if
    :: event -> lock = false
    :: else ->
#ifdef WITHOUT_PARKING_FIRST
        listed = true; lock = false; state = PARKED;
#else
        state = PARKED; listed = true; lock = false;
#endif
#ifndef WITHOUT_LOOKING_FOR_CANCEL
        if :: cancelled -> claim(won); if :: won -> inbox++ :: else fi :: else fi;
#endif
        on_stack = false;

        inbox > 0 -> inbox--; /* a lost wake-up blocks here for ever */
        state = RUNNING; on_stack = true;
        acquire(); listed = false; lock = false
    fi;
    timeout -> assert(inbox == 0) /* when all else has ended, no second wake is left */
}

proctype event_waker()
{
    bool won;
    acquire();
    event = true;
    if :: listed -> claim(won) :: else fi;
    lock = false;
    if :: won -> ready() :: else fi
}

proctype canceller()
{
    bool won;
    cancelled = true;
    claim(won);
    if :: won -> ready() :: else fi
}

init
{
    if
    :: run event_waker()
    :: run canceller()
    :: run event_waker(); run canceller()
    fi
}
