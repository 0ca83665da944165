/* Trying calls before main starts, and before the runtime's constructors have run. */
#pragma once

#include <expect.h>

/* Defines a function that returns whether its calls worked. It runs only in the new process that
 * expect_before_main starts, so a crash in it harms no other test. */
#define BEFORE_MAIN(name)                                                                          \
    static bool name(void);                                                                        \
    __attribute__((constructor(101))) static void try_##name(void)                                 \
    {                                                                                              \
        const char *wanted = getenv("TEST_BEFORE_MAIN");                                           \
        if (wanted && !strcmp(wanted, #name))                                                      \
            _exit(name() ? 0 : 1);                                                                 \
    }                                                                                              \
    static bool name(void)

void expect_before_main(const char *name);

/* The path of a file in the folder of the test program. */
const char *beside_the_tests(const char *name);
