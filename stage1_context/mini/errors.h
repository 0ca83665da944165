/* The two ways to go wrong: a failure, which the caller handles, and a mistake, which it cannot. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Turns an errno value, or 0 for success, into the result of a public call. */
static inline int result_of(int error)
{
    if (error)
        errno = error;
    return error ? -1 : 0;
}

static inline void *null_with(int error)
{
    errno = error;
    return NULL;
}

static inline void require(bool condition, const char *rule)
{
    if (!condition) {
        fprintf(stderr, "weft: %s\n", rule);
        abort();
    }
}
