/* Collects the tests of one stage and runs them with Check. */
#include "harness.h"

#include <fnmatch.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { MAX_TESTS = 2048 };

static struct test {
    TTest check;
    void (*body)(void);
    int seconds;
    char topic[64]; /* the file's name without .c */
} tests[MAX_TESTS];
static int test_count;

static char scratch[] = "/tmp/weft-test-XXXXXX";

static void run_test(int index)
{
    tcase_fn_start(tests[index].check.name, tests[index].check.file, tests[index].check.line);
    tests[index].body();
}

void test_add(const char *name, void (*body)(void), const char *file, int line, int seconds)
{
    if (test_count == MAX_TESTS) {
        fprintf(stderr, "a stage may have at most %d tests\n", MAX_TESTS);
        exit(1);
    }
    struct test *test = &tests[test_count++];
    *test = (struct test){{name, run_test, file, line}, body, seconds, ""};
    const char *base = strrchr(file, '/') + 1;
    snprintf(test->topic, sizeof test->topic, "%.*s", (int)strcspn(base, "."), base);
}

const char *test_dir(void)
{
    static char path[64];
    if (!path[0]) {
        snprintf(path, sizeof path, "%s/XXXXXX", scratch);
        ck_assert_ptr_nonnull(mkdtemp(path));
    }
    return path;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static Suite *chosen_tests(const char *stage, const char *pattern)
{
    Suite *suite = suite_create(stage);
    for (int i = 0; i < test_count; i++) {
        if (fnmatch(pattern, tests[i].check.name, 0) && fnmatch(pattern, tests[i].topic, 0))
            continue;
        TCase *group = tcase_create(tests[i].check.name);
        tcase_set_timeout(group, tests[i].seconds);
        tcase_add_loop_test(group, &tests[i].check, i, i + 1);
        suite_add_tcase(suite, group);
    }
    return suite;
}

static int report(SRunner *runner, const char *stage)
{
    int failed = srunner_ntests_failed(runner);
    TestResult **failures = srunner_failures(runner);
    for (int i = 0; i < failed; i++)
        printf("FAIL %s\n  %s:%d: %s\n", tr_tcname(failures[i]), tr_lfile(failures[i]),
               tr_lno(failures[i]), tr_msg(failures[i]));
    free(failures);
    printf("%s: %d passed, %d failed\n", stage, srunner_ntests_run(runner) - failed, failed);
    return failed;
}

/* Usage: tests [PATTERN], where the pattern defaults to $TEST. */
int main(int argc, char **argv)
{
    const char *pattern = argc > 1 ? argv[1] : getenv("TEST");
    char folder[PATH_MAX], stage[NAME_MAX + 1];
    if (!realpath(argv[0], folder) || !mkdtemp(scratch)) {
        perror("cannot set up the tests");
        return 1;
    }
    snprintf(stage, sizeof stage, "%s", basename(dirname(folder)));
    setenv("TEST_BUILD", dirname(folder), 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    SRunner *runner = srunner_create(chosen_tests(stage, pattern && *pattern ? pattern : "*"));
    srunner_run_all(runner, getenv("CK_VERBOSITY") ? CK_ENV : CK_SILENT);
    int failed = report(runner, stage);
    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed != 0;
}
