/* How the library reports failure. An error that the caller can handle sets errno. A mistake in the
 * program is a panic: the library prints a message and stops the program. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Marks a condition that is seldom true, so that the compiler moves its code out of the way. */
#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* A compiler may replace a call by a copy of the function's code: it "inlines" the function.
 * HOT_PATH marks a function whose speed counts. All that it calls is inlined into it, except what
 * is in another file or has one of these two marks. */
#define NOT_INLINED __attribute__((noinline))
#define HOT_PATH __attribute__((flatten, noinline))

/* Prints "weft: WHO: message" and aborts. */
_Noreturn void panic(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* Writes the WHO of a panic into `text`, or leaves it empty. A scheduler may set this pointer. */
extern void (*panic_culprit)(char *text, size_t size);

/* Use these in place of errno after any call that may switch. Each thread has its own errno, and a
 * compiler computes its address only once in a function. After a switch the function may be on
 * another thread, and would use the old thread's errno. */
int errno_get(void);
void errno_set(int error);

/* Returns 0 if `error` is 0. Otherwise sets errno to it and returns -1. */
static inline int errno_result(int error)
{
    if (error == 0)
        return 0;
    errno_set(error);
    return -1;
}

/* Makes a system call without libc's wrapper, which a program may have replaced. Gives the
 * result or minus the error, as the kernel does, so that the caller never reads errno. */
#define SYSCALL(...) syscall_result(libc_syscall(__VA_ARGS__))
long syscall_result(long result);

/* libc's `syscall`. Code that replaces that function as well sets this to the original. */
extern long (*libc_syscall)(long number, ...);
