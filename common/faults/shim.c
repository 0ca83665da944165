/* Preloaded into a program, this makes one allocation or system call fail as it would if memory had
 * run out. Weft's own system calls come here through syscall(), and its hooks through RTLD_NEXT.
 * Calls that cannot fail in that way, such as close, futex and epoll_wait, are left alone. */
#include "tally.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>

/* libc's headers are left out, so that every function here can take its arguments as longs. */
char *getenv(const char *name);
void tzset(void);
void verr(int status, const char *format, va_list args);
void verrx(int status, const char *format, va_list args);
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size), *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

enum { READ_WRITE_FILE = 2, READ_WRITE_PAGES = 3, SHARED = 1, GET_FLAGS = 1, EPOLL_ADD = 1 };
enum { DESCRIPTORS_MAX = 1024 };

typedef long function(long, ...);
#define NEXT(name) ((function *)dlsym(RTLD_NEXT, name))
#define ARGS long a, long b, long c, long d, long e, long f

static struct tally before_start, *tally = &before_start;
static function *next_syscall;

__attribute__((constructor)) static void start(void)
{
    next_syscall = NEXT("syscall");
    tzset(); /* libc keeps what this allocates, which is no leak of the run that first logs */
    const char *path = getenv(TALLY_VARIABLE);
    long file = (int)NEXT("open")((long)path, READ_WRITE_FILE);
    long memory = NEXT("mmap")(0, sizeof *tally, READ_WRITE_PAGES, SHARED, file, 0L);
    if (memory == -1)
        __builtin_trap();
    next_syscall(SYS_close, file);
    tally = (struct tally *)memory;
}

__attribute__((destructor)) static void finish(void)
{
    for (int fd = 0; fd < DESCRIPTORS_MAX; fd++)
        tally->descriptors += next_syscall(SYS_fcntl, fd, GET_FLAGS) >= 0;
}

static bool fails(const char *name)
{
    if (++tally->calls != tally->fail_at)
        return false;
    __builtin_strncpy(tally->failed, name, sizeof tally->failed - 1);
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    tally->blocks += block != NULL;
    return block;
}

void *malloc(size_t size)
{
    return fails("malloc") ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return fails("calloc") ? NULL : counted(__libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails("aligned_alloc") ? NULL : counted(__libc_memalign(alignment, size));
}

void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    return fails("realloc") ? NULL : __libc_realloc(block, size);
}

void free(void *block)
{
    tally->blocks -= block != NULL;
    __libc_free(block);
}

/* Defines a function that may return `failure`, and else passes its arguments on. */
#define MAY_FAIL(name, failure)                                                                    \
    long name(ARGS)                                                                                \
    {                                                                                              \
        return fails(#name) ? failure : NEXT(#name)(a, b, c, d, e, f);                             \
    }

/* clang-format off */
MAY_FAIL(mmap, -1) MAY_FAIL(mprotect, -1) MAY_FAIL(pthread_create, EAGAIN)
MAY_FAIL(epoll_create1, -1) MAY_FAIL(eventfd, -1) MAY_FAIL(pipe, -1) MAY_FAIL(pipe2, -1)
MAY_FAIL(socket, -1) MAY_FAIL(socketpair, -1) MAY_FAIL(bind, -1) MAY_FAIL(listen, -1)
MAY_FAIL(connect, -1) MAY_FAIL(setsockopt, -1) MAY_FAIL(getsockname, -1) MAY_FAIL(getpeername, -1)
MAY_FAIL(open, -1) MAY_FAIL(openat, -1) MAY_FAIL(stat, -1) MAY_FAIL(fstat, -1) MAY_FAIL(pread, -1)
MAY_FAIL(read, -1) MAY_FAIL(write, -1) MAY_FAIL(fsync, -1) MAY_FAIL(rename, -1)
    /* clang-format on */

    /* A slab's guards are dozens of calls alike, so the first few stand for all. */
    long madvise(ARGS)
{
    static atomic_int calls;
    return calls++ < 5 && fails("madvise") ? -1 : NEXT("madvise")(a, b, c, d, e, f);
}

long epoll_ctl(ARGS)
{
    return (int)b == EPOLL_ADD && fails("epoll_ctl") ? -1 : NEXT("epoll_ctl")(a, b, c, d, e, f);
}

/* The name of a system call that may fail, or NULL. */
static const char *fallible(long number, long second, long third)
{
#define NAMED(name)                                                                                \
    case SYS_##name:                                                                               \
        return #name
    switch (number) {
        NAMED(accept4);
        NAMED(connect);
        NAMED(openat);
        NAMED(openat2);
        NAMED(readv);
        NAMED(writev);
        NAMED(preadv2);
        NAMED(pwritev2);
        NAMED(recvfrom);
        NAMED(recvmsg);
        NAMED(sendto);
        NAMED(sendmsg);
        NAMED(sendfile);
    case SYS_epoll_ctl:
        return (int)second == EPOLL_ADD ? "epoll_ctl" : NULL;
    case SYS_read:
    case SYS_write: /* eight bytes are an eventfd's counter, which needs no memory */
        return third == 8 ? NULL : "read or write";
    default:
        return NULL;
    }
}

long syscall(long number, ARGS)
{
    const char *name = fallible(number, b, c);
    return name && fails(name) ? -1 : next_syscall(number, a, b, c, d, e, f);
}

/* A return from main reaches libc's exit without coming here. */
void exit(int status)
{
    tally->gave_up = true;
    NEXT("exit")(status);
    __builtin_unreachable();
}

#define GIVES_UP(name)                                                                             \
    void name(int status, const char *format, ...)                                                 \
    {                                                                                              \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        tally->gave_up = true;                                                                     \
        v##name(status, format, args);                                                             \
        va_end(args);                                                                              \
    }

GIVES_UP(err)
GIVES_UP(errx)
