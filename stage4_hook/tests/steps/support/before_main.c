#include "before_main.h"

#include <limits.h>

static char *own_path(void)
{
    static char path[PATH_MAX];
    expect(realpath("/proc/self/exe", path), "the test cannot find its own program");
    return path;
}

void expect_before_main(const char *name)
{
    setenv("TEST_BEFORE_MAIN", name, 1);
    setenv("TEST_PROGRAM", own_path(), 1);
    int status = run_command("exec \"$TEST_PROGRAM\"").status;
    expect(status == 0, "expected that the calls work before main, but %s",
           status > 128 ? strsignal(status - 128) : "one gave a wrong result");
}

const char *beside_the_tests(const char *name)
{
    char *path = own_path(), *base = strrchr(path, '/') + 1;
    snprintf(base, PATH_MAX - (base - path), "%s", name);
    return path;
}
