/* weft_fdopen, system and pclose. */
#include "twin.h"

#include <pthread.h>
#include <sys/wait.h>
#include <weft/hooks.h>

enum { LINES = 20000 }; /* more than a socket holds */

static void print_lines(int fd)
{
    FILE *out = weft_fdopen(fd, "w");
    ck_assert_ptr_nonnull(out);
    for (int i = 0; i < LINES; i++)
        if (fprintf(out, "line %030d\n", i) < 0)
            ck_abort_msg("fprintf: %m");
    ck_assert_int_eq(fclose(out), 0);
}

static void read_lines(int fd)
{
    FILE *in = weft_fdopen(fd, "r");
    ck_assert_int_eq(fileno(in), fd);
    char line[64];
    int count = 0;
    while (fgets(line, sizeof line, in) && strtol(line + strlen("line "), NULL, 10) == count)
        count++;
    ck_assert_int_eq(count, LINES);
    ck_assert(feof(in) && !ferror(in));
    ck_assert_int_eq(fclose(in), 0);
    assert_fails(fcntl(fd, F_GETFD), EBADF);
}

TWIN_TEST(streams_carry_lines_between_tasks)
{
    int first[2], second[2];
    socket_pair(first);
    socket_pair(second);
    struct task *tasks[] = {later(print_lines, first[1]), later(print_lines, second[1]),
                            later(read_lines, second[0])};
    read_lines(first[0]);
    for (int i = 0; i < COUNT(tasks); i++)
        finish(tasks[i]);
}

/* glibc exports these two. See swap_libc_cleanups. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int execute);

static void print_much(void *fd)
{
    FILE *out = weft_fdopen(*(int *)fd, "w");
    ck_assert_int_eq(fprintf(out, "%*d", BIG, 1), BIG);
    fclose(out);
}

FIBER_TEST(a_fiber_that_waits_in_fprintf_leaves_nothing_on_the_thread, 1)
{
    int ends[2];
    socket_pair(ends);
    weft_fiber *printer = spawn(print_much, ends);
    until_parked(printer);
    struct _pthread_cleanup_buffer record;
    _pthread_cleanup_push(&record, NULL, NULL);
    _pthread_cleanup_pop(&record, 0);
    ck_assert_ptr_null(record.__prev);
    for (char piece[4096]; read(ends[1], piece, sizeof piece) > 0;)
        continue;
    join(printer);
}

FIBER_TEST(a_stream_reports_a_deadline_and_can_go_on, 1)
{
    int ends[2];
    socket_pair(ends);
    FILE *stream = weft_fdopen(ends[0], "r+");
    weft_scope scope = weft_timeout(WEFT_MS);
    assert_fails(fgetc(stream), ETIMEDOUT);
    weft_scope_end(scope);
    ck_assert(ferror(stream));
    clearerr(stream);
    write_x(ends[1]);
    ck_assert_int_eq(fgetc(stream), 'x');
    ck_assert_int_eq(fputc('y', stream), 'y');
    ck_assert_int_eq(fflush(stream), 0);
    ck_assert_int_eq(read(ends[1], &(char){0}, 1), 1);
    fclose(stream);
}

TEST(a_stream_checks_its_mode_and_can_seek)
{
    int ends[2];
    assert_ok(pipe(ends));
    assert_fails(weft_fdopen(-1, "r") ? 0 : -1, EBADF);
    assert_fails(weft_fdopen(ends[0], "w") ? 0 : -1, EINVAL);
    assert_fails(weft_fdopen(ends[1], "?") ? 0 : -1, EINVAL);
    FILE *file = weft_fdopen(open(test_dir(), O_TMPFILE | O_RDWR, 0600), "w+");
    fputs("abc", file);
    assert_ok(fseek(file, 1, SEEK_SET));
    ck_assert_int_eq(fgetc(file), 'b');
    fclose(file);
}

static void write_line(int fd)
{
    ck_assert_int_eq(write(fd, "\n", 1), 1);
}

/* Each command ends only after another task has run. */
TWIN_TEST(other_tasks_run_during_system_and_pclose)
{
    int ends[2];
    assert_ok(pipe(ends));
    assert_ok(dup2(ends[0], STDIN_FILENO));
    struct task *writer = later(write_line, ends[1]);
    ck_assert_int_eq(system("read line; exit 3"), W_EXITCODE(3, 0));
    finish(writer);

    FILE *output = popen("read line; exit 4", "r");
    writer = later(write_line, ends[1]);
    ck_assert_int_eq(pclose(output), W_EXITCODE(4, 0));
    finish(writer);
    ck_assert_int_ne(system(NULL), 0);
}
