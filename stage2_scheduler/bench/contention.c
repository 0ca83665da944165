/* One mutex, locked by 64 fibers that are spread over two workers. */
#include <bench.h>
#include <weft/fiber.h>
#include <weft/sync.h>

enum { FIBERS = 64 };

static weft_mutex *mutex;

static void lock_often(void *count)
{
    for (long i = *(long *)count; i > 0; i--) {
        weft_mutex_lock(mutex);
        weft_mutex_unlock(mutex);
    }
}

static void locks(long count)
{
    weft_fiber *fibers[FIBERS];
    long each = count / FIBERS;
    for (int i = 0; i < FIBERS; i++)
        fibers[i] = weft_spawn_with(lock_often, &each,
                                    &(struct weft_fiber_options){.pinned = true, .worker = i % 2});
    for (int i = 0; i < FIBERS; i++)
        weft_join(fibers[i]);
}

static void measure(void *arg)
{
    (void)arg;
    bench_time("contended-mutex/weft", locks, 1000L * FIBERS);
}

int main(void)
{
    mutex = weft_mutex_create();
    return !mutex || weft_run(2, measure, NULL) < 0;
}
