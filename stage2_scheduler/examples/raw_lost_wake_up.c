/* A lost wake-up. Threads stand for fibers, and a semaphore for park and wake. It has no data race,
 * and it almost always ends. `make interleave EXAMPLE=raw_lost_wake_up` shows how it can hang. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

static atomic_int values, waiters;
static sem_t woken;

static void *sender(void *arg)
{
    values++;        /* sends a value */
    if (waiters > 0) /* finds no waiter to wake */
        sem_post(&woken);
    return arg;
}

static void receiver(void)
{
    if (values == 0) {    /* finds the channel empty */
        waiters++;        /* becomes a waiter */
        sem_wait(&woken); /* parks */
    }
}

int main(void)
{
    pthread_t other;
    sem_init(&woken, 0, 0);
    pthread_create(&other, NULL, sender, NULL);
    receiver();
    return pthread_join(other, NULL);
}
