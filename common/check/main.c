/* Collects the tests of one stage and runs them with Check. */
#include "harness.h"

#include <fnmatch.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { MAX_TESTS = 2048 };

static struct test {
    TTest check;
    void (*body)(void);
    int seconds;
    char topic[64]; /* the file's name without .c */
} tests[MAX_TESTS];
static int test_count;

/* Why each test was skipped, or "". The memory is shared with the tests' processes. */
static char (*skip_reasons)[160];
static int current_test;

static char scratch[40] = "/tmp/weft-test-XXXXXX";

/* The grader sets TEST_GRADING to a scratch folder, where it later reads the children's output. */
static const char *grading;

/* The process of a test that has not reached its end. */
static pid_t unfinished;

/* Check takes exit(0) for a pass, and a ucontext whose function returns makes that very call. */
static void refuse_early_exit(void)
{
    if (getpid() == unfinished)
        ck_abort_msg("the program exited in the middle of the test");
}

/* Starts a process that has a hung test and its servers dump their fibers before they are killed.
 * It is a grandchild, so that the test cannot wait for it, and it sleeps without libc's help. */
static void dump_on_hang(int seconds)
{
    signal(SIGQUIT, SIG_DFL);
    pid_t child = fork();
    if (child < 0)
        ck_abort_msg("cannot fork: %s", strerror(errno));
    if (child > 0) {
        syscall(SYS_wait4, child, NULL, 0, NULL);
        return;
    }
    if (fork() == 0) {
        signal(SIGQUIT, SIG_IGN);
        syscall(SYS_nanosleep, &(struct timespec){.tv_sec = seconds}, NULL);
        fprintf(stderr, "HANG after %d s\n", seconds);
        kill(0, SIGQUIT);
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 500000000}, NULL);
        kill(0, SIGKILL);
    }
    _exit(0);
}

/* The code under test can print anything and exit with any status. So the grader believes only this
 * folder, whose name is new for each run. */
static void leave_receipt(void)
{
    const char *receipt = getenv("TEST_RECEIPT");
    if (receipt)
        mkdir(receipt, 0700);
}

static void run_test(int index)
{
    tcase_fn_start(tests[index].check.name, tests[index].check.file, tests[index].check.line);
    const char *patience = getenv("CK_TIMEOUT_MULTIPLIER"); /* Check's own limit obeys it too */
    if (grading)
        dump_on_hang((int)(tests[index].seconds * (patience ? strtod(patience, NULL) : 1)));
    current_test = index;
    unfinished = getpid();
    atexit(refuse_early_exit);
    tests[index].body();
    unfinished = 0;
    leave_receipt();
}

void pass_test(void)
{
    leave_receipt();
    fflush(NULL);
    _exit(0);
}

void skip_test(const char *reason)
{
    snprintf(skip_reasons[current_test], sizeof *skip_reasons, "%s",
             *reason ? reason : "no reason was given");
    fflush(NULL);
    _exit(0);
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
        tcase_set_timeout(group, tests[i].seconds + (grading ? 2 : 0));
        tcase_add_loop_test(group, &tests[i].check, i, i + 1);
        suite_add_tcase(suite, group);
    }
    return suite;
}

static int report(SRunner *runner, const char *stage)
{
    int failed = srunner_ntests_failed(runner);
    TestResult **failures = srunner_failures(runner);
    for (int i = 0; i < failed; i++) {
        printf("FAIL %s\n  %s:%d: %s\n", tr_tcname(failures[i]), tr_lfile(failures[i]),
               tr_lno(failures[i]), tr_msg(failures[i]));
        for (int j = 0; j < test_count; j++) /* one process may skip and another then fail */
            if (strcmp(tests[j].check.name, tr_tcname(failures[i])) == 0)
                skip_reasons[j][0] = '\0';
    }
    free(failures);

    int skipped = 0;
    for (int i = 0; i < test_count; i++) {
        if (skip_reasons[i][0]) {
            printf("SKIP %s: %s\n", tests[i].check.name, skip_reasons[i]);
            skipped++;
        }
    }
    int passed = srunner_ntests_run(runner) - failed - skipped;
    printf("%s: %d passed, %d failed", stage, passed, failed);
    if (skipped)
        printf(", %d skipped", skipped);
    printf("\n");
    return failed;
}

/* Usage: tests [PATTERN], where the pattern defaults to $TEST. */
int main(int argc, char **argv)
{
    const char *pattern = argc > 1 ? argv[1] : getenv("TEST");
    char folder[PATH_MAX], stage[NAME_MAX + 1];
    grading = getenv("TEST_GRADING");
    if (grading) {
        snprintf(scratch, sizeof scratch, "%s", grading);
        setvbuf(stdout, NULL, _IOLBF, 0); /* or a crash would lose what the student printed */
    }
    skip_reasons = mmap(NULL, MAX_TESTS * sizeof *skip_reasons, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (skip_reasons == MAP_FAILED || !realpath(argv[0], folder) ||
        (!grading && !mkdtemp(scratch))) {
        perror("cannot set up the tests");
        return 1;
    }
    snprintf(stage, sizeof stage, "%s", basename(dirname(folder)));
    setenv("TEST_BUILD", dirname(folder), 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    SRunner *runner = srunner_create(chosen_tests(stage, pattern && *pattern ? pattern : "*"));
    srunner_run_all(runner, getenv("CK_VERBOSITY") ? CK_ENV : CK_SILENT);
    unfinished = 0; /* with CK_FORK=no, a test that failed was this process */
    int failed = report(runner, stage);
    srunner_free(runner);
    if (!grading)
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed != 0;
}
