#include "../src/heap.h"

#include <harness.h>

enum { ALARMS = 300 };
static struct heap heap;
static struct alarm alarms[ALARMS];

TEST(heap_gives_only_what_is_due)
{
    ck_assert_int_eq(heap_next(&heap), WEFT_FOREVER);
    ck_assert_ptr_null(heap_pop_due(&heap, WEFT_FOREVER));
    ck_assert_int_eq(heap_add(&heap, &alarms[0], 20), 0);
    ck_assert_int_eq(heap_add(&heap, &alarms[1], 10), 0);
    ck_assert_int_eq(heap_next(&heap), 10);
    ck_assert_ptr_null(heap_pop_due(&heap, 9));
    ck_assert_ptr_eq(heap_pop_due(&heap, 10), &alarms[1]);
    heap_remove(&heap, &alarms[1]); /* it is out already */
    ck_assert_msg(heap_next(&heap) == 20, "removing an alarm that was out already took another");
}

TEST(heap_keeps_equal_times_in_order_of_arrival)
{
    for (int i = 0; i < ALARMS; i++)
        heap_add(&heap, &alarms[i], 5);
    for (int i = 0; i < ALARMS; i++)
        ck_assert_msg(heap_pop_due(&heap, 5) == &alarms[i],
                      "of %d alarms for one time, number %d was lost or came out of turn", ALARMS,
                      i);
}

TEST(heap_agrees_with_a_plain_array)
{
    weft_time due[ALARMS] = {0};
    unsigned seed = 1;
    for (int step = 0; step < 5000; step++) {
        unsigned i = test_random(&seed, ALARMS);
        if (due[i])
            heap_remove(&heap, &alarms[i]);
        due[i] = due[i] ? 0 : 1 + test_random(&seed, 1000);
        if (due[i])
            heap_add(&heap, &alarms[i], due[i]);

        weft_time least = WEFT_FOREVER;
        for (int j = 0; j < ALARMS; j++)
            if (due[j] && due[j] < least)
                least = due[j];
        ck_assert_msg(heap_next(&heap) == least, "wrong earliest time after step %d", step);
        if (step % 5 == 0 && least != WEFT_FOREVER) {
            struct alarm *first = heap_pop_due(&heap, least);
            ck_assert_int_eq(due[first - alarms], least);
            due[first - alarms] = 0;
        }
    }
}
