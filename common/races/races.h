/* The interleaver runs a threaded program one thread at a time, and chooses when to switch.
 *
 * The program is compiled with -fsanitize=thread, so it calls a __tsan_* function before each
 * memory access. This library defines those functions in place of the sanitizer. It also defines
 * libc's functions for threads, time and waiting, and comes before libc in the lookup order.
 * Each such call is a step: a point where another thread may be given the CPU.
 *
 * Only one thread runs at a time, so nothing in this library needs a lock.
 *
 *     in the parent process                 in a child process, one for each run
 *     main.c      options, the scenarios    schedule.c   who runs next; virtual time
 *     search.c    runs, seeds, shrinking    choices.c    decisions, from a seed or from a plan
 *     watchdog.c  runs that stand still     order.c      happens-before, and data races
 *     report.c    a failure as text         atomics.c    atomics, and the store buffer
 *     draw.c      a failure as a picture    heap.c       malloc and mmap; use after free
 *     source.c    addresses to lines        threads.c, locks.c, syscalls.c, clock.c   libc's calls
 */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

enum {
    THREADS_MAX = 32,    /* created in one run, counting the first */
    STEPS_MAX = 2000000, /* a run that takes more is a livelock */
    CHOICES_MAX = 2000,  /* after that many, a run follows the default schedule */
    EVENTS_MAX = 2 * STEPS_MAX,
};

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

/* An address in the program's code. */
typedef const char *place;
#define CALLER ((place)__builtin_return_address(0) - 1)

/* libc's own version of a function that this library also defines. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *real;                                                             \
        real ? real : (real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name));                        \
    })

/* Outside a run, as in the parent process or a constructor, a call goes straight to libc. */
#define OUTSIDE_A_RUN(name, ...)                                                                   \
    if (!self)                                                                                     \
    return REAL(name)(__VA_ARGS__)

/* What a run leaves for the parent ------------------------------------------------------------ */

/* One departure from the default schedule. It is named by a place in the code and not by a step
 * number, so that it keeps its meaning when shrinking removes the choices before it. */
struct choice {
    unsigned thread, site, visit; /* when this thread comes to this site for the nth time */
    unsigned option;
};

struct plan {
    int count;
    struct choice choices[CHOICES_MAX];
};

enum verdict {
    UNFINISHED,
    PASSED,
    SKIPPED,
    ASSERTION,
    CRASH,
    DEADLOCK,
    LIVELOCK,
    DATA_RACE,
    USE_AFTER_FREE,
    EARLY_EXIT,
    UNKNOWN_WAIT,
};

struct event {
    place at;
    const char *note; /* or NULL, for an ordinary step */
    int thread;
    bool chosen; /* it is a departure from the default schedule, or shows the effect of one */
};

/* For each thread, the latest of its epochs that is known to have happened before. */
struct vector_clock {
    uint32_t of[THREADS_MAX];
};

struct thread {
    int id;
    enum { RUNNABLE, BLOCKED, ENDED } state;
    _Atomic int baton; /* a futex: 1 tells the thread that its turn has come */
    pid_t tid;
    pthread_t handle;
    void *(*start)(void *);
    void *arg;

    place at;         /* its latest step */
    const char *call; /* the libc function of that step, or NULL */

    /* What can end its wait. */
    const void *object;
    uint32_t futex_bits;
    struct pollfd *fds;
    nfds_t fd_count;
    int64_t deadline;
    bool timed_out;
    const struct thread *held_by; /* for the report */

    struct vector_clock clock;
    struct vector_clock at_release_fence, for_acquire_fence;
};

/* It is in shared memory, so it outlives a crash. Its pointers to code and to string constants are
 * good in the parent too, since the child is a fork. */
struct run {
    enum verdict verdict;
    char message[1024];
    struct event culprits[2]; /* the two accesses of a data race or a use after free */
    long steps, switches;
    bool stood_still; /* the watchdog ended it */
    int thread_count, running;
    struct thread threads[THREADS_MAX];
    struct plan made;
    bool tracing;
    int event_count;
    struct event events[EVENTS_MAX];
};

extern struct run *run;

/* In the child -------------------------------------------------------------------------------- */

/* schedule.c */
extern _Thread_local struct thread *self; /* NULL outside a run */
extern int64_t now;                       /* virtual CLOCK_MONOTONIC, in nanoseconds */
extern bool under_debugger;
enum step { PLAIN_STEP, SYNC_STEP }; /* an ordinary access, or an atomic or a call */
void step(place at, enum step kind);
void begin_call(place at, const char *call);
void made_progress(void);
void yield_turn(const char *note);
bool block_on(const void *object, int64_t deadline);
int wake(const void *object, int count, uint32_t bits);
void expire_deadlines(void);
void wait_for_turn(void);
void end_thread(void);
void trace(const char *note, bool chosen);
_Noreturn void finish(enum verdict verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* choices.c */
enum decision { PREEMPT_PLAIN, PREEMPT, PREEMPT_LIKELY, PICK, DELAY_STORE, STALL, WAKE_EARLY };
void choose_from_seed(uint64_t seed);
void choose_from_plan(const struct plan *plan);
unsigned choose(enum decision decision, unsigned options);

/* order.c */
struct sync_object {
    struct vector_clock clock;
    const struct thread *holder; /* of a lock */
};
struct sync_object *sync_object(const void *address);
void join_clock(struct vector_clock *into, const struct vector_clock *from);
void acquire(const void *address);
void release(const void *address);
void check_free(const void *block, size_t size);

/* atomics.c */
bool has_buffered_stores(void);
void drain_store_buffer(void);
void drain_stores_to(const void *address, size_t size);

/* heap.c */
void heap_start(void);
void *own_memory(size_t size);
void check_not_freed(const void *address, const char *access);

/* threads.c */
_Noreturn void run_first_thread(void (*body)(void));

/* syscalls.c */
extern const char kernel; /* the lock that all descriptors stand for; see there */
bool wake_for_descriptors(bool last_chance);

/* clock.c */
int64_t to_duration(const struct timespec *time);
int64_t after(int64_t duration);
int64_t to_deadline(clockid_t clock, const struct timespec *time);
int64_t fire_timerfds(void);
void forget_timerfd(int fd);

/* watchdog.c */
void watchdog_start(void);

/* In the parent ------------------------------------------------------------------------------- */

struct scenario {
    const char *name, *file;
    void (*body)(void);
    bool may_exit; /* it is a whole program, for which exit(0) is a pass */
};

/* watchdog.c */
int wait_for_run(pid_t child);

/* search.c */
void search_start(void);
_Noreturn void be_the_run(const struct scenario *scenario, uint64_t seed, const struct plan *plan);
enum verdict try_seed(const struct scenario *scenario, uint64_t seed);
void shrink(const struct scenario *scenario, uint64_t seed);
const char *run_output(void);

/* source.c */
struct line {
    place at;
    char where[80];  /* file:line */
    char text[100];  /* the source at that line */
    char inside[64]; /* the function */
    bool helper;     /* it is in the tests' harness or in their support/ */
};
void look_up(struct line *lines, int count);

/* report.c and draw.c. A row is an event that is shown, or a gap if its thread is -1. */
struct row {
    struct event event;
    const struct line *line;
};
extern const char *const verdict_names[];
void report(const char *picture);
void draw(const char *path, const struct row *rows, int count);

#pragma GCC visibility pop
