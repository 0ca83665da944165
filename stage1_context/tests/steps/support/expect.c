/* Comparing what a test saw with what it expected. */
#include "expect.h"

#include <signal.h>

const char *error_name(int error)
{
    const char *name = strerrorname_np(error);
    return name ? name : "unknown";
}

void expect_equal_at(const char *file, int line, const char *what, long seen, long expected)
{
    if (seen != expected)
        fail_at(file, line, "%s: expected %ld, but saw %ld", what, expected, seen);
}

void expect_result_at(const char *file, int line, const char *call, long seen, long expected)
{
    if (seen == expected)
        return;
    if (seen == -1)
        fail_at(file, line, "%s: expected %ld, but it failed with %s", call, expected,
                error_name(errno));
    fail_at(file, line, "%s: expected %ld, but it returned %ld", call, expected, seen);
}

void expect_null_at(const char *file, int line, const char *call, const void *seen, int error)
{
    if (seen)
        fail_at(file, line, "%s: expected NULL and %s, but it succeeded", call, error_name(error));
    if (errno != error)
        fail_at(file, line, "%s: expected errno %s, but saw %s", call, error_name(error),
                error_name(errno));
}

void expect_text_at(const char *file, int line, const char *what, const char *seen,
                    const char *expected)
{
    if (!seen && expected)
        fail_at(file, line, "%s: expected \"%.500s\", but saw NULL", what, expected);
    if (seen && !expected)
        fail_at(file, line, "%s: expected NULL, but saw \"%.500s\"", what, seen);
    if (seen && expected && strcmp(seen, expected))
        fail_at(file, line, "%s: expected \"%.500s\", but saw \"%.500s\"", what, expected, seen);
}

static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static char notes[1024];

void note(const char *word)
{
    pthread_mutex_lock(&notes_lock);
    size_t used = strlen(notes);
    snprintf(notes + used, sizeof notes - used, "%s%s", used ? ", " : "", word);
    pthread_mutex_unlock(&notes_lock);
}

const char *take_notes(void)
{
    static char taken[sizeof notes];
    pthread_mutex_lock(&notes_lock);
    memcpy(taken, notes, sizeof notes);
    notes[0] = '\0';
    pthread_mutex_unlock(&notes_lock);
    return taken;
}

static void (*stopping_body)(void);

static void run_without_stdout(void)
{
    if (freopen("/dev/null", "w", stdout))
        stopping_body();
}

void expect_stop_at(const char *file, int line, const char *mistake, void (*body)(void))
{
    stopping_body = body;
    struct outcome child = run_function(run_without_stdout);
    if (child.status != 128 + SIGABRT)
        fail_at(file, line, "%s: expected a message and abort, but %s", mistake,
                child.status > 128 ? strsignal(child.status - 128) : "the program was not stopped");
    if (!child.output[0])
        fail_at(file, line, "%s: the program was stopped, but printed no message on stderr",
                mistake);
}

const char *run_example(const char *command)
{
    struct outcome example = run_command("\"$TEST_BUILD\"/%s", command);
    expect(example.status == 0, "%s ended with the status %d, and printed:\n%.1000s", command,
           example.status, example.output);
    return example.output;
}

static unsigned char pattern_at(size_t offset, unsigned seed)
{
    return (unsigned char)(((uint32_t)offset + seed * 7919) * UINT32_C(2654435761) >> 24);
}

void fill_pattern(void *memory, size_t size, unsigned seed)
{
    unsigned char *bytes = memory;
    for (size_t i = 0; i < size; i++)
        bytes[i] = pattern_at(i, seed);
}

long pattern_differs(const void *memory, size_t size, unsigned seed)
{
    const unsigned char *bytes = memory;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != pattern_at(i, seed))
            return (long)i;
    return -1;
}

pthread_t start_thread(void *(*fn)(void *), void *arg)
{
    pthread_t thread;
    expect_result(pthread_create(&thread, NULL, fn, arg), 0);
    return thread;
}

void do_nothing(void *arg)
{
    (void)arg;
}

int scaled(int count)
{
    return test_is_instrumented() ? (count + 9) / 10 : count;
}
