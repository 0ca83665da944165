#include "../src/heap.h"

#include <harness.h>

enum { TIMERS = 300 };
static struct heap heap;
static struct timer timers[TIMERS];

static void add(int index, weft_time when)
{
    timers[index].when = when;
    heap_add(&heap, &timers[index]);
}

static struct timer *pop(void)
{
    struct timer *first = heap_first(&heap);
    ck_assert_ptr_nonnull(first);
    heap_remove(&heap, first);
    return first;
}

TEST(heap_gives_the_earliest)
{
    ck_assert_ptr_null(heap_first(&heap));
    add(0, 20);
    add(1, 10);
    ck_assert_ptr_eq(pop(), &timers[1]);
    heap_remove(&heap, &timers[1]); /* it is out already */
    ck_assert_ptr_eq(pop(), &timers[0]);
    ck_assert_ptr_null(heap_first(&heap));
}

TEST(heap_keeps_equal_times_in_order_of_arrival)
{
    for (int i = 0; i < TIMERS; i++)
        add(i, 5);
    for (int i = 0; i < TIMERS; i++)
        ck_assert_msg(pop() == &timers[i],
                      "of %d timers for one time, number %d was lost or came out of turn", TIMERS,
                      i);
}

TEST(heap_agrees_with_a_plain_array)
{
    weft_time due[TIMERS] = {0};
    unsigned seed = 1;
    for (int step = 0; step < 5000; step++) {
        int i = (int)test_random(&seed, TIMERS);
        if (due[i])
            heap_remove(&heap, &timers[i]);
        due[i] = due[i] ? 0 : 1 + test_random(&seed, 1000);
        if (due[i])
            add(i, due[i]);

        weft_time least = WEFT_FOREVER;
        for (int j = 0; j < TIMERS; j++)
            if (due[j] && due[j] < least)
                least = due[j];
        struct timer *first = heap_first(&heap);
        ck_assert_msg((first ? first->when : WEFT_FOREVER) == least,
                      "wrong earliest time after step %d", step);
        if (step % 5 == 0 && first)
            due[pop() - timers] = 0;
    }
}

TEST(timers_in_order_of_time_stay_a_list)
{
    for (int i = 0; i < TIMERS; i++)
        add(i, 1 + i);
    for (int i = 0; i < TIMERS; i += 3) { /* these are set again, as after a request */
        heap_remove(&heap, &timers[i]);
        add(i, TIMERS + 1 + i);
    }
    int length = 0;
    for (struct timer *timer = heap_first(&heap); timer; timer = timer->child, length++)
        ck_assert_msg(!timer->next, "timer number %td has a sibling", timer - timers);
    ck_assert_int_eq(length, TIMERS);
}
