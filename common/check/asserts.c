/* Assertions that Check lacks, and small helpers. */
#include "harness.h"

static const char *errno_name(int error)
{
    const char *name = strerrorname_np(error);
    return name ? name : "no known error";
}

/* A function, so that errno is looked up after the call: the caller may be on another thread by
 * then. */
void assert_fails_at(const char *file, int line, const char *call, long result, int expected)
{
    int error = errno;
    if (result != -1)
        _ck_assert_failed(file, line, call, "%s returned %ld, expected -1 and %s", call, result,
                          errno_name(expected));
    if (error != expected)
        _ck_assert_failed(file, line, call, "%s failed with %s, expected %s", call,
                          errno_name(error), errno_name(expected));
    _mark_point(file, line);
}

void assert_contains_at(const char *file, int line, const char *text, const char *part)
{
    if (!strstr(text, part))
        _ck_assert_failed(file, line, part, "expected \"%.500s\" in:\n%.3000s", part, text);
    _mark_point(file, line);
}

bool test_is_instrumented(void)
{
    return getenv("TEST_INSTRUMENTED") != NULL;
}

bool under_tsan(void)
{
    const char *tool = getenv("TEST_INSTRUMENTED");
    return tool && strcmp(tool, "thread") == 0;
}

unsigned test_random(unsigned *state, unsigned bound)
{
    return (unsigned)rand_r(state) % bound;
}
