/* The command line, and the scenarios. A scenario is a TEST of the harness, or else the program's
 * own main. */
#include "races.h"

#include <fnmatch.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

enum { SCENARIOS_MAX = 1024 };

static struct scenario scenarios[SCENARIOS_MAX];
static int scenario_count;

static long first_seed = 1, seed_count = 300;
static bool wants_gdb;
static const char *picture, *pattern = "*", *program;

static int (*program_main)(int, char **, char **);
static int program_argc;
static char **program_argv;

/* What <harness.h>, Check's assertions and <assert.h> call. */

void test_add(const char *name, void (*body)(void), const char *file, int line, int seconds)
{
    (void)line, (void)seconds;
    if (scenario_count == SCENARIOS_MAX) {
        fprintf(stderr, "a program may have at most %d scenarios\n", SCENARIOS_MAX);
        exit(1);
    }
    const char *base = basename(file);
    scenarios[scenario_count++] =
        (struct scenario){.name = name, .file = strndup(base, strcspn(base, ".")), .body = body};
}

void skip_test(const char *reason)
{
    finish(SKIPPED, "%s", reason);
}

void _mark_point(const char *file, int line)
{
    (void)file, (void)line;
}

void _ck_assert_failed(const char *file, int line, const char *check, const char *format, ...)
{
    static char text[sizeof run->message];
    va_list args;
    va_start(args, format);
    if (format)
        vsnprintf(text, sizeof text, format, args);
    va_end(args);
    finish(ASSERTION, "%s:%d: %s", file, line, format ? text : check);
}

void __assert_fail(const char *check, const char *file, unsigned line, const char *function)
{
    if (!self)
        REAL(__assert_fail)(check, file, line, function);
    self->at = CALLER;
    finish(ASSERTION, "%s:%u: %s is false", file, line, check);
}

static void run_program_main(void)
{
    optind = 0; /* makes getopt start afresh */
    exit(program_main(program_argc, program_argv, environ));
}

/* gdb starts this program again, and RACES_PLAN tells it to make the run in its own process. */
static void debug(const struct scenario *scenario)
{
    char *text;
    size_t size;
    FILE *plan = open_memstream(&text, &size);
    for (const struct choice *c = run->made.choices; c < run->made.choices + run->made.count; c++)
        fprintf(plan, "%u %u %u %u ", c->thread, c->site, c->visit, c->option);
    fclose(plan);
    setenv("RACES_PLAN", text, 1);

    char **command = calloc(program_argc + 8, sizeof *command), **word = command;
    const char *start[] = {"gdb", "-q", "-ex=run", "--args", program, scenario->name, "--"};
    word = mempcpy(word, start, sizeof start);
    memcpy(word, program_argv + 1, program_argc * sizeof *word);
    printf("\ngdb stops at the failure. To see each switch: `break switch_thread`, then `run`.\n");
    fflush(stdout);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(command[0], command);
    fprintf(stderr, "cannot run gdb: %m\n");
    exit(1);
}

static void run_under_gdb(const struct scenario *scenario, char *text)
{
    static struct plan plan;
    for (; text[0] && text[1] && plan.count < CHOICES_MAX; plan.count++) {
        struct choice *c = &plan.choices[plan.count];
        unsigned *fields[] = {&c->thread, &c->site, &c->visit, &c->option};
        for (int i = 0; i < 4; i++)
            *fields[i] = strtoul(text, &text, 10);
    }
    under_debugger = true;
    be_the_run(scenario, 0, &plan);
}

static void print_replay(const char *label, const char *name, long seed, bool gdb)
{
    const char *command = getenv("RACES_REPLAY");
    if (command) {
        printf("  %s %s TEST=%s SEED=%ld%s\n", label, command, name, seed, gdb ? " GDB=1" : "");
        return;
    }
    printf("  %s %s --seed %ld%s %s%s", label, program, seed, gdb ? " --gdb" : "", name,
           program_argc > 1 ? " --" : "");
    for (int i = 1; i < program_argc; i++)
        printf(" '%s'", program_argv[i]);
    printf("\n");
}

static enum verdict explore(const struct scenario *scenario)
{
    if (getenv("RACES_PLAN"))
        run_under_gdb(scenario, getenv("RACES_PLAN"));
    for (long seed = first_seed; seed < first_seed + seed_count; seed++) {
        enum verdict verdict = try_seed(scenario, seed);
        if (verdict == SKIPPED) {
            printf("SKIP %s: %s\n", scenario->name, run->message);
            return verdict;
        }
        if (verdict != PASSED) {
            printf("FAIL %s\n", scenario->name);
            shrink(scenario, seed);
            report(picture);
            picture = NULL; /* it shows the first failure */
            printf("\n");
            print_replay("Replay it:", scenario->name, seed, false);
            print_replay("Under gdb:", scenario->name, seed, true);
            if (wants_gdb)
                debug(scenario);
            return verdict;
        }
    }
    printf("ok %s (%ld schedule%s)\n", scenario->name, seed_count, seed_count == 1 ? "" : "s");
    return PASSED;
}

static _Noreturn void usage(FILE *file)
{
    fprintf(file,
            "Usage: %s [OPTION...] [PATTERN] [-- ARGUMENT...]\n"
            "Tries many schedules of each scenario whose name or file matches PATTERN.\n"
            "A program with a main of its own is one scenario, and gets the ARGUMENTs.\n"
            "  --seeds COUNT  how many schedules to try (300)\n"
            "  --first N      the first seed to try (1)\n"
            "  --seed N       try only this seed\n"
            "  --gdb          replay the first failure under gdb\n"
            "  --dot FILE     draw the first failure for Graphviz\n",
            program);
    exit(file == stdout ? 0 : 2);
}

static long positive(const char *option, const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > INT_MAX) {
        fprintf(stderr, "%s needs a number from 1 to %d, not '%s'\n", option, INT_MAX, text);
        exit(2);
    }
    return number;
}

static void read_options(int argc, char **argv)
{
    static const struct option options[] = {{"seeds", required_argument, NULL, 'n'},
                                            {"seed", required_argument, NULL, 's'},
                                            {"dot", required_argument, NULL, 'd'},
                                            {"gdb", no_argument, NULL, 'g'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"first", required_argument, NULL, 'f'},
                                            {0}};
    program = argv[0];
    /* The "-" makes getopt return PATTERN as option 1, and stop only at "--". */
    for (int option; (option = getopt_long(argc, argv, "-", options, NULL)) != -1;) {
        if (option == 'n')
            seed_count = positive("--seeds", optarg);
        else if (option == 's')
            first_seed = positive("--seed", optarg), seed_count = 1;
        else if (option == 'f')
            first_seed = positive("--first", optarg);
        else if (option == 'd')
            picture = optarg;
        else if (option == 'g')
            wants_gdb = true;
        else if (option == 1)
            pattern = *optarg ? optarg : "*";
        else
            usage(option == 'h' ? stdout : stderr);
    }
    program_argc = argc - optind + 1;
    program_argv = argv + optind - 1;
    program_argv[0] = argv[0];
}

static int races_main(int argc, char **argv, char **environment)
{
    (void)environment;
    read_options(argc, argv);
    if (scenario_count == 0)
        scenarios[scenario_count++] = (struct scenario){"main", "main", run_program_main, true};
    search_start();

    int passed = 0, failed = 0, skipped = 0;
    for (const struct scenario *s = scenarios; s < scenarios + scenario_count; s++) {
        if (fnmatch(pattern, s->name, 0) && fnmatch(pattern, s->file, 0))
            continue;
        enum verdict verdict = explore(s);
        *(verdict == PASSED ? &passed : verdict == SKIPPED ? &skipped : &failed) += 1;
    }
    printf("races: %d passed, %d failed", passed, failed);
    printf(skipped ? ", %d skipped\n" : "\n", skipped);
    fflush(stdout);
    /* The grader believes this folder, and not our output, which the program could imitate. */
    if (getenv("TEST_RECEIPT") && passed && !failed && !skipped)
        mkdir(getenv("TEST_RECEIPT"), 0700);
    _exit(failed || passed + skipped == 0); /* the program's exit handlers belong to its runs */
}

/* A program's start-up code gives this function the address of main. We keep that, and have libc
 * call ours. So a program needs no change to run under the interleaver. */
int __libc_start_main(int (*given)(int, char **, char **), int argc, char **argv, void *init,
                      void *fini, void *loader_fini, void *stack_end)
{
    program_main = given;
    return REAL(__libc_start_main)(races_main, argc, argv, init, fini, loader_fini, stack_end);
}

/* Lets a program of TESTs link. It runs only if there is neither a TEST nor another main. */
int main(void)
{
    finish(ASSERTION, "the program has no TEST and no main");
}
