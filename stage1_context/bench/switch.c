/* What one switch costs: between two threads on one core, with swapcontext, and with the switch
 * that this build chose, bare and as a resume or yield. */
#include <bench.h>
#include <pthread.h>
#include <semaphore.h>
#include <ucontext.h>
#include <weft/coro.h>
#include <weft/internal/context.h>

static char stack[64 * 1024];

static sem_t ping, pong;

static void *other_thread(void *arg)
{
    while (sem_wait(&ping) == 0)
        sem_post(&pong);
    return arg;
}

static void switch_threads(long count)
{
    for (long i = 0; i < count; i += 2) {
        sem_post(&ping);
        sem_wait(&pong);
    }
}

static ucontext_t main_ucontext, other_ucontext;

static void bounce_ucontext(void)
{
    for (;;)
        swapcontext(&other_ucontext, &main_ucontext);
}

static void switch_ucontexts(long count)
{
    getcontext(&other_ucontext);
    other_ucontext.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&other_ucontext, bounce_ucontext, 0);
    for (long i = 0; i < count; i += 2)
        swapcontext(&main_ucontext, &other_ucontext);
}

static struct context main_context, other_context;

static void bounce_context(void)
{
    for (;;)
        context_switch(&other_context, &main_context);
}

static void switch_contexts(long count)
{
    context_make(&other_context, stack, sizeof stack, bounce_context);
    for (long i = 0; i < count; i += 2)
        context_switch(&main_context, &other_context);
}

static void bounce_coro(void *arg)
{
    (void)arg;
    for (;;)
        weft_coro_yield();
}

static void switch_coros(long count)
{
    weft_coro *coro = weft_coro_create(bounce_coro, NULL, 0);
    for (long i = 0; i < count; i += 2)
        weft_coro_resume(coro);
    weft_coro_destroy(coro);
}

int main(void)
{
    /* On one core, so that each hand-over is a switch and not a wake-up of another core. */
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    sched_setaffinity(0, sizeof core, &core);

    pthread_t thread;
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    if (pthread_create(&thread, NULL, other_thread, NULL) != 0)
        return 1;
    bench_time("switch-by-kernel/thread", switch_threads, 2000);
    bench_time("switch-by-kernel/ucontext", switch_ucontexts, 10000);
    bench_time("switch/weft", switch_contexts, 500000);
    bench_time("switch/weft-coroutine", switch_coros, 500000);
    return 0;
}
