/* Run with jemalloc preloaded and one arena, so that four workers contend for its locks. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/fiber.h>

enum { WORKERS = 4, FIBERS = 100, ROUNDS = 40, BLOCKS = 500 };

static void use_memory(void *arg)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    long own = (long)arg * BLOCKS, *blocks[BLOCKS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < BLOCKS; i++) {
            if (!(blocks[i] = malloc(64)))
                err(1, "malloc");
            *blocks[i] = own + i;
        }
        pthread_mutex_lock(&mutex); /* a switch with a lock held also calls the allocator */
        weft_yield();
        pthread_mutex_unlock(&mutex);
        for (int i = 0; i < BLOCKS; i++) {
            if (*blocks[i] != own + i)
                errx(1, "jemalloc gave one block to two fibers");
            free(blocks[i]);
        }
    }
}

static void check(void *unused)
{
    (void)unused;
    weft_fiber *fibers[FIBERS];
    for (long i = 0; i < FIBERS; i++)
        fibers[i] = weft_spawn(use_memory, (void *)i);

    int status;
    pid_t child = fork(); /* which takes every lock of jemalloc's, and stalls the other workers */
    if (child == 0)
        _exit(malloc(1) == NULL);
    if (waitpid(child, &status, 0) != child || status != 0)
        errx(1, "jemalloc: the child failed");
    for (int i = 0; i < FIBERS; i++)
        weft_join(fibers[i]);
    printf("%-12s %3d fibers on %d workers shared one arena\n", "jemalloc", FIBERS, WORKERS);
}

int main(void)
{
    if (!dlsym(RTLD_DEFAULT, "mallctl"))
        errx(1, "jemalloc is not loaded");
    return weft_run(WORKERS, check, NULL) < 0;
}
