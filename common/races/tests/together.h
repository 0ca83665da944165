/* What the interleaver's own test programs share. */
#pragma once

#include <harness.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

static inline void *call_function(void *fn)
{
    ((void (*)(void))fn)();
    return NULL;
}

/* Runs two functions on two new threads, and waits for both. */
static inline void together(void (*first)(void), void (*second)(void))
{
    pthread_t threads[2];
    ck_assert_int_eq(pthread_create(&threads[0], NULL, call_function, first), 0);
    ck_assert_int_eq(pthread_create(&threads[1], NULL, call_function, second), 0);
    ck_assert_int_eq(pthread_join(threads[0], NULL), 0);
    ck_assert_int_eq(pthread_join(threads[1], NULL), 0);
}

#define LOAD(address, order) atomic_load_explicit(address, memory_order_##order)
#define STORE(address, value, order) atomic_store_explicit(address, value, memory_order_##order)
