/* Running examples, programs and crashing code from a test. */
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* Every output that was read, so that it lasts and is no leak. */
static struct output {
    struct output *next;
    char text[];
} * outputs;

static const char *read_log(const struct server *child)
{
    struct stat info;
    int fd = open(child->log, O_RDONLY | O_CLOEXEC);
    ck_assert_int_eq(fstat(fd, &info), 0);
    struct output *output = calloc(1, sizeof *output + info.st_size + 1);
    ck_assert_ptr_nonnull(output);
    ck_assert_int_eq(pread(fd, output->text, info.st_size, 0), info.st_size);
    close(fd);
    output->next = outputs;
    outputs = output;
    return output->text;
}

/* Forks. The child, which has pid 0, writes its output to a new log file. */
static struct server fork_with_log(void)
{
    struct server child = {0};
    snprintf(child.log, sizeof child.log, "%s/output-XXXXXX", test_dir());
    int log = mkostemp(child.log, O_APPEND);
    ck_assert_int_ge(log, 0);
    fflush(NULL);
    child.pid = fork();
    ck_assert_int_ge(child.pid, 0);
    if (child.pid == 0) {
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
    }
    close(log);
    return child;
}

static struct server start_shell(const char *prefix, const char *format, va_list args)
{
    char command[8192];
    size_t used = snprintf(command, sizeof command, "%s", prefix);
    used += vsnprintf(command + used, sizeof command - used, format, args);
    ck_assert_uint_lt(used, sizeof command);
    struct server child = fork_with_log();
    if (child.pid == 0) {
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    return child;
}

static struct outcome finish(const struct server *child)
{
    int status;
    ck_assert_int_eq(TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)), child->pid);
    status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return (struct outcome){status, read_log(child)};
}

struct outcome run_command(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct server child = start_shell("", format, args);
    va_end(args);
    return finish(&child);
}

struct outcome run_function(void (*body)(void))
{
    struct server child = fork_with_log();
    if (child.pid == 0) {
        body();
        fflush(NULL);
        _exit(0);
    }
    return finish(&child);
}

void assert_panics(void (*body)(void), const char *message)
{
    struct outcome outcome = run_function(body);
    assert_contains(outcome.output, message);
    ck_assert_int_eq(outcome.status, 128 + SIGABRT);
}

struct server server_start(const char *format, ...)
{
    static const char host[] = "127.0.0.1:";
    va_list args;
    va_start(args, format);
    struct server server = start_shell("exec ", format, args);
    va_end(args);
    for (;; usleep(2000)) {
        bool ended = waitpid(server.pid, NULL, WNOHANG) != 0;
        const char *output = read_log(&server), *address = strstr(output, host);
        ck_assert_msg(!ended, "the server ended before it listened:\n%.3000s", output);
        if (address && strchr(address, '\n')) {
            server.port = (int)strtol(address + strlen(host), NULL, 10);
            return server;
        }
    }
}

struct outcome server_stop(struct server *server, int signo)
{
    ck_assert_int_eq(kill(server->pid, signo), 0);
    return finish(server);
}
