/* How threads start and end. */
#include "races.h"

#include <limits.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <threads.h>
#include <ucontext.h>

enum { STACK_SIZE = 8 << 20, GUARD_SIZE = 64 << 10, CPUS = 2 };

static pthread_key_t end_key;

/* We map the stacks ourselves, so that they have the same addresses in every run. */
static void *map_stack(size_t size)
{
    char *memory = mmap(NULL, GUARD_SIZE + size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory, GUARD_SIZE, PROT_NONE) < 0)
        finish(CRASH, "the interleaver cannot map a stack: %m");
    return memory + GUARD_SIZE;
}

static struct thread *add_thread(void)
{
    if (run->thread_count == THREADS_MAX)
        finish(CRASH, "the interleaver can follow at most %d threads in one run", THREADS_MAX);
    struct thread *thread = &run->threads[run->thread_count];
    *thread = (struct thread){.id = run->thread_count++};
    thread->clock.of[thread->id] = 1;
    return thread;
}

/* The program's own key destructors run after its thread function, and they must still hold the
 * baton. libc calls destructors in rounds, so this one puts itself off until the last round. */
static void on_thread_end(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(end_key, (char *)round + 1);
    else
        end_thread();
}

static void leave_the_run(void)
{
    self = NULL;
}

void run_first_thread(void (*body)(void))
{
    static ucontext_t context;
    pthread_key_create(&end_key, on_thread_end);
    pthread_atfork(NULL, NULL, leave_the_run);
    self = add_thread();
    self->tid = gettid();
    self->handle = pthread_self();
    pthread_setspecific(end_key, (void *)1);

    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = map_stack(STACK_SIZE), .ss_size = STACK_SIZE};
    makecontext(&context, body, 0);
    setcontext(&context);
    abort();
}

static void *thread_main(void *thread)
{
    self = thread;
    self->tid = gettid();
    wait_for_turn();
    pthread_setspecific(end_key, (void *)1);
    return self->start(self->arg);
}

static void create(place at, const char *call, pthread_t *handle, const pthread_attr_t *given,
                   void *(*start)(void *), void *arg)
{
    begin_call(at, call);
    struct thread *thread = add_thread();
    thread->start = start;
    thread->arg = arg;
    thread->at = (place)start;
    join_clock(&thread->clock, &self->clock);
    self->clock.of[self->id]++;

    size_t size = 0;
    int detached = PTHREAD_CREATE_JOINABLE;
    if (given) {
        pthread_attr_getstacksize(given, &size);
        pthread_attr_getdetachstate(given, &detached);
    }
    size = size > STACK_SIZE ? size : STACK_SIZE;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, detached);
    pthread_attr_setstack(&attributes, map_stack(size), size);
    int error = REAL(pthread_create)(&thread->handle, &attributes, thread_main, thread);
    pthread_attr_destroy(&attributes);
    if (error)
        finish(CRASH, "the interleaver cannot start a thread: %s", strerror(error));
    *handle = thread->handle;
    made_progress();
}

int pthread_create(pthread_t *handle, const pthread_attr_t *given, void *(*start)(void *),
                   void *arg)
{
    OUTSIDE_A_RUN(pthread_create, handle, given, start, arg);
    create(CALLER, __func__, handle, given, start, arg);
    return 0;
}

static int join(place at, const char *call, pthread_t handle, void **result, int64_t deadline)
{
    begin_call(at, call);
    struct thread *thread = run->threads, *end = run->threads + run->thread_count;
    while (thread < end && !pthread_equal(thread->handle, handle))
        thread++;
    if (thread == end || thread == self)
        return thread == end ? ESRCH : EDEADLK;
    if (thread->state != ENDED) {
        self->held_by = thread;
        if (!block_on(thread, deadline))
            return ETIMEDOUT;
    }
    join_clock(&self->clock, &thread->clock);
    return REAL(pthread_join)(handle, result);
}

int pthread_join(pthread_t handle, void **result)
{
    OUTSIDE_A_RUN(pthread_join, handle, result);
    return join(CALLER, __func__, handle, result, NEVER);
}

int pthread_tryjoin_np(pthread_t handle, void **result)
{
    OUTSIDE_A_RUN(pthread_tryjoin_np, handle, result);
    int error = join(CALLER, __func__, handle, result, 0);
    return error == ETIMEDOUT ? EBUSY : error;
}

int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *until)
{
    OUTSIDE_A_RUN(pthread_timedjoin_np, handle, result, until);
    return join(CALLER, __func__, handle, result, to_deadline(CLOCK_REALTIME, until));
}

int pthread_clockjoin_np(pthread_t handle, void **result, clockid_t clock,
                         const struct timespec *until)
{
    OUTSIDE_A_RUN(pthread_clockjoin_np, handle, result, clock, until);
    return join(CALLER, __func__, handle, result, to_deadline(clock, until));
}

/* C11's threads are pthreads, but glibc does not reach them through the names that we define. */

int thrd_create(thrd_t *handle, thrd_start_t start, void *arg)
{
    OUTSIDE_A_RUN(thrd_create, handle, start, arg);
    create(CALLER, __func__, handle, NULL, (void *(*)(void *))(void (*)(void))start, arg);
    return thrd_success;
}

int thrd_join(thrd_t handle, int *result)
{
    OUTSIDE_A_RUN(thrd_join, handle, result);
    void *value;
    if (join(CALLER, __func__, handle, &value, NEVER) != 0)
        return thrd_error;
    if (result)
        *result = (int)(intptr_t)value;
    return thrd_success;
}

/* A run sees the same number of CPUs on every machine. */

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpus)
{
    OUTSIDE_A_RUN(sched_getaffinity, pid, size, cpus);
    CPU_ZERO_S(size, cpus);
    for (int i = 0; i < CPUS; i++)
        CPU_SET_S(i, size, cpus);
    return 0;
}

int get_nprocs(void)
{
    return self ? CPUS : REAL(get_nprocs)();
}

long sysconf(int name)
{
    bool counts_cpus = name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF;
    return self && counts_cpus ? CPUS : REAL(sysconf)(name);
}
