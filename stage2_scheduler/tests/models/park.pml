/* Wait and wake (src/wait.c), for the spin model checker.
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
byte mailbox; /* how many times the fiber is in its worker's mailbox */

inline acquire() { atomic { !lock -> lock = true } }

/* claim */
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
#ifdef WITHOUT_THE_MAILBOX
    assert(!on_stack); /* the waker's own worker would run it now */
#endif
    mailbox++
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
        if :: cancelled -> claim(won); if :: won -> mailbox++ :: else fi :: else fi;
#endif
        on_stack = false;

        mailbox > 0 -> mailbox--; /* a lost wake-up blocks here for ever */
        acquire(); listed = false; lock = false; /* end_wait */
        state = RUNNING; on_stack = true
    fi;
    timeout -> assert(mailbox == 0) /* when all else has ended, no second wake is left */
}

proctype event_waker()
{
    bool won;
    acquire();
    event = true;
    if :: listed -> listed = false; claim(won) :: else fi;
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
