/* One thread writes a message and raises a flag. The other reads the message if it sees the flag.
 *
 *     raw_publish relaxed|release
 */
#include <assert.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static int message;
static atomic_int ready;
static memory_order store_order = memory_order_relaxed, load_order = memory_order_relaxed;

static void *reader(void *arg)
{
    if (atomic_load_explicit(&ready, load_order))
        assert(message == 42);
    return arg;
}

static void writer(void)
{
    message = 42;
    atomic_store_explicit(&ready, 1, store_order);
}

int main(int argc, char **argv)
{
    const char *name = argc == 2 ? argv[1] : "";
    if (strcmp(name, "release") == 0) {
        store_order = memory_order_release;
        load_order = memory_order_acquire;
    } else if (strcmp(name, "relaxed") != 0) {
        errx(2, "usage: raw_publish relaxed|release");
    }

    pthread_t other;
    pthread_create(&other, NULL, reader, NULL);
    writer();
    return pthread_join(other, NULL);
}
