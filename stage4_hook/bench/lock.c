/* What the hooks add to a pthread mutex that nobody else wants: one lock and one unlock on a fiber,
 * through the hooks and straight to glibc. glibc leaves out its atomic instructions until the
 * process has had a second thread, so both cases are measured. */
#include <bench.h>
#include <dlfcn.h>
#include <err.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdio.h>
#include <weft/fiber.h>

static int (*lock)(pthread_mutex_t *), (*unlock)(pthread_mutex_t *);

static void lock_and_unlock(long count)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (long i = 0; i < count; i++) {
        lock(&mutex);
        unlock(&mutex);
    }
}

static void measure(void *threads)
{
    char name[64];
    void *libc = dlopen(LIBC_SO, RTLD_LAZY);
    lock = dlsym(libc, "pthread_mutex_lock");
    unlock = dlsym(libc, "pthread_mutex_unlock");
    if (!lock || !unlock)
        errx(1, "cannot find glibc's mutex");
    snprintf(name, sizeof name, "pthread-lock/%s/glibc", (char *)threads);
    bench_time(name, lock_and_unlock, 1000000);

    lock = pthread_mutex_lock;
    unlock = pthread_mutex_unlock;
    snprintf(name, sizeof name, "pthread-lock/%s/hooked", (char *)threads);
    bench_time(name, lock_and_unlock, 1000000);
}

int main(void)
{
    return weft_run(1, measure, "one-thread") < 0 || weft_run(2, measure, "two-threads") < 0;
}
