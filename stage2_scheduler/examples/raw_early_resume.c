/* A resume before the save. One number stands for the registers that a switch saves.
 * `make interleave EXAMPLE=raw_early_resume` shows a worker that loads the old ones. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { OLD, NEW };

static atomic_int saved = OLD;
static atomic_bool waiting;

static void *other_worker(void *arg)
{
    if (waiting) {            /* finds the fiber, and wakes it */
        assert(saved == NEW); /* resumes it: loads its registers */
    }
    return arg;
}

static void park(void)
{
    waiting = true; /* the fiber becomes a waiter */
    saved = NEW;    /* its switch saves the registers */
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, other_worker, NULL);
    park();
    return pthread_join(other, NULL);
}
