/* Threads that share the slabs. */
#include "../../src/slab.h"

#include <harness.h>
#include <pthread.h>

enum { ORDER = 8 }; /* two stacks of this size fill a slab */

static void *use_two_stacks(void *mark)
{
    struct stack stacks[2];
    for (int i = 0; i < COUNT(stacks); i++) {
        ck_assert_int_eq(slab_take(&stacks[i], ORDER), 0);
        stacks[i].base[0] = *(char *)mark;
    }
    for (int i = 0; i < COUNT(stacks); i++) {
        ck_assert_msg(stacks[i].base[0] == *(char *)mark, "two threads were given one stack");
        slab_give_back(stacks[i]);
    }
    return NULL;
}

TEST(two_threads_take_and_give_back_stacks)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, use_two_stacks, "a"), 0);
    use_two_stacks("b");
    pthread_join(thread, NULL);
}
