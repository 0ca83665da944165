/* Reporting failure: errno for what a caller can handle, panic for misuse. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Marks a condition that is seldom true, so that the compiler moves its code out of the way. */
#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* Prints "weft: WHO: message" and aborts. */
_Noreturn void panic(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* Writes the WHO of a panic, or leaves it empty. Set by whoever knows what is running. */
extern void (*panic_culprit)(char *text, size_t size);

/* Use these in place of errno after anything that may switch. A compiler works out errno's address
 * once in a function, and the function may have moved to another thread since. */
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
#define SYSCALL(...) syscall_result(syscall(__VA_ARGS__))
long syscall_result(long result);
