/* Each of two threads raises its own flag, and then looks at the other's. Can both see 0?
 *
 *     raw_store_buffer release|fence|seq_cst
 */
#include <assert.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static atomic_int flags[2];
static int second_saw;

static int release(atomic_int *mine, atomic_int *other)
{
    atomic_store_explicit(mine, 1, memory_order_release);
    return atomic_load_explicit(other, memory_order_acquire);
}

static int fence(atomic_int *mine, atomic_int *other)
{
    atomic_store_explicit(mine, 1, memory_order_release);
    atomic_thread_fence(memory_order_seq_cst);
    return atomic_load_explicit(other, memory_order_acquire);
}

static int seq_cst(atomic_int *mine, atomic_int *other)
{
    atomic_store(mine, 1);
    return atomic_load(other);
}

static int (*way)(atomic_int *mine, atomic_int *other);

static void *second_thread(void *arg)
{
    second_saw = way(&flags[1], &flags[0]);
    return arg;
}

int main(int argc, char **argv)
{
    const char *name = argc == 2 ? argv[1] : "";
    way = !strcmp(name, "release")   ? release
          : !strcmp(name, "fence")   ? fence
          : !strcmp(name, "seq_cst") ? seq_cst
                                     : NULL;
    if (!way)
        errx(2, "usage: raw_store_buffer release|fence|seq_cst");

    pthread_t other;
    pthread_create(&other, NULL, second_thread, NULL);
    int first_saw = way(&flags[0], &flags[1]);
    pthread_join(other, NULL);
    assert(first_saw || second_saw);
    return 0;
}
