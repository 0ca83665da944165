#include "scenario.h"

#include <sched.h>
#include <semaphore.h>

static sem_t go;

__attribute__((constructor)) static void set_up(void)
{
    sem_init(&go, 0, 0);
    /* The interleaver reports crashes and deadlocks itself, with the schedule that led there. */
    setenv("WEFT_REPORTS", "0", 0);
}

void wait_holding_thread(void)
{
    ck_assert_int_eq(sem_wait(&go), 0);
}

void let_thread_go(void)
{
    ck_assert_int_eq(sem_post(&go), 0);
}

void let_others_run(void)
{
    sched_yield();
}

void hold_thread_until_all_wait(void)
{
    sleep(1); /* time is virtual */
}

pthread_t start_thread(void *(*fn)(void *), void *arg)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, fn, arg), 0);
    return thread;
}

void assert_failed_with(long result, int one, int other)
{
    int error = errno;
    ck_assert_int_eq(result, -1);
    ck_assert_msg(error == one || error == other, "the call failed with %s",
                  strerrorname_np(error));
}
