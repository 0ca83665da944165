/* An event and a deadline both end one wait. Each looks first, and yet both may queue the fiber.
 * `make interleave EXAMPLE=raw_two_wakers` shows how. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

static atomic_bool parked = true;
static atomic_int queued;

static void *event(void *arg)
{
    if (parked) {       /* the event finds it parked */
        parked = false; /* marks it as ready */
        queued++;       /* puts it in a run queue */
    }
    return arg;
}

static void deadline(void)
{
    if (parked) {       /* the deadline finds it parked */
        parked = false; /* marks it as ready */
        queued++;       /* puts it in a run queue */
    }
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, event, NULL);
    deadline();
    pthread_join(other, NULL);
    assert(queued == 1);
    return 0;
}
