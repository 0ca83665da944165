/* Two threads each add 1 to a count, in one of four ways. Two of the ways are wrong.
 *
 *     raw_count plain|split|add|swap
 */
#include <assert.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static int plain_count;
static atomic_int count;

static void *plain(void *arg)
{
    plain_count++;
    return arg;
}

static void *split(void *arg)
{
    int seen = atomic_load(&count);
    atomic_store(&count, seen + 1);
    return arg;
}

static void *add(void *arg)
{
    atomic_fetch_add(&count, 1);
    return arg;
}

static void *swap(void *arg)
{
    int seen = atomic_load(&count);
    while (!atomic_compare_exchange_strong(&count, &seen, seen + 1))
        continue; /* the other thread came first, and `seen` now holds its value */
    return arg;
}

int main(int argc, char **argv)
{
    const char *name = argc == 2 ? argv[1] : "";
    void *(*way)(void *) = !strcmp(name, "plain")   ? plain
                           : !strcmp(name, "split") ? split
                           : !strcmp(name, "add")   ? add
                           : !strcmp(name, "swap")  ? swap
                                                    : NULL;
    if (!way)
        errx(2, "usage: raw_count plain|split|add|swap");

    pthread_t other;
    pthread_create(&other, NULL, way, NULL);
    way(NULL);
    pthread_join(other, NULL);
    assert(plain_count + count == 2);
    return 0;
}
