/* Usage: sweep SHIM FOLDER COMMAND [CLIENT]
 * Runs a shell command once as it is, and then again for each of its allocations and system calls,
 * with that one failing. Each run must succeed, or exit with status 1 and a message. It must hold
 * no more memory blocks and descriptors at its end than the first run did.
 *
 * With a CLIENT the command is a server. CLIENT runs with its $PORT and $PID set, and if the fault
 * struck, once more to show that the server still serves. Then the server gets SIGTERM. */
#include "tally.h"

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE = 20000 /* naps of a millisecond */, EVERY_CALL_UP_TO = 1000, REPORTS_MAX = 5 };
enum { RUNNING = -1, TERMINATED = 128 + SIGTERM };

struct run {
    pid_t pid;
    int status;
    long calls, blocks, descriptors;
    bool printed;
};

static const char *command, *client;
static char *shimmed;
static struct tally *tally;
static int output, errors, client_output; /* files */
static struct run first;

static const char *contents(int file)
{
    static char text[4096];
    ssize_t size = pread(file, text, sizeof text - 1, 0);
    text[size < 0 ? 0 : size] = '\0';
    return text;
}

static struct run start(const char *line, int out, int error)
{
    pid_t pid = ftruncate(out, 0) < 0 || ftruncate(error, 0) < 0 ? -1 : fork();
    if (pid < 0)
        err(2, "cannot start %s", line);
    if (pid == 0) {
        dup2(out, STDOUT_FILENO);
        dup2(error, STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", line, (char *)NULL);
        _exit(127);
    }
    return (struct run){.pid = pid, .status = RUNNING};
}

static bool has_ended(struct run *run)
{
    int status;
    if (run->status == RUNNING && waitpid(run->pid, &status, WNOHANG) > 0)
        run->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return run->status != RUNNING;
}

static bool eventually(bool (*holds)(struct run *), struct run *run)
{
    for (int naps = 0; naps < PATIENCE; naps++, usleep(1000))
        if (holds(run))
            return true;
    return false;
}

/* Returns false if it had to be killed. */
static bool finish(struct run *run)
{
    if (eventually(has_ended, run))
        return true;
    kill(run->pid, SIGKILL);
    waitpid(run->pid, NULL, 0);
    return false;
}

static bool listens_or_has_ended(struct run *server)
{
    const char *address = strstr(contents(output), "127.0.0.1:");
    if (!address || !strchr(address, '\n'))
        return has_ended(server);
    char port[16], pid[16];
    snprintf(port, sizeof port, "%ld", strtol(strchr(address, ':') + 1, NULL, 10));
    snprintf(pid, sizeof pid, "%d", server->pid);
    return setenv("PORT", port, 1) == 0 && setenv("PID", pid, 1) == 0;
}

static bool holds_no_more(struct run *run)
{
    return run->blocks <= first.blocks && run->descriptors <= first.descriptors;
}

/* For a server that SIGTERM simply kills, what counts is what it holds once its clients are gone.
 */
static bool is_at_rest(struct run *server)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", server->pid);
    glob_t found;
    server->descriptors = glob(pattern, 0, NULL, &found) == 0 ? (long)found.gl_pathc : 0;
    globfree(&found);
    server->blocks = tally->blocks;
    return holds_no_more(server);
}

/* These two return what went wrong, or NULL. */
static const char *serve(struct run *server)
{
    if (!eventually(listens_or_has_ended, server))
        return "it neither listened nor ended";
    for (bool again = true; again && !has_ended(server);) {
        bool struck_before = *tally->failed;
        struct run run = start(client, client_output, client_output);
        if (!finish(&run))
            return "its client hung";
        again = *tally->failed && !struck_before;
        if (run.status != 0 && !again && !has_ended(server))
            return "it failed a client that the fault did not touch";
    }
    if (!first.pid) {
        usleep(300 * 1000);
        is_at_rest(server);
    } else if (first.status == TERMINATED) {
        eventually(is_at_rest, server);
    }
    return NULL;
}

static const char *run_with_fault(struct run *run, long fail_at)
{
    memset(tally, 0, sizeof *tally);
    tally->fail_at = fail_at;
    *run = start(shimmed, output, errors);
    const char *trouble = client ? serve(run) : NULL;
    if (client && !has_ended(run))
        kill(run->pid, SIGTERM);
    else if (client && run->status == 0)
        trouble = "it stopped serving, and called that success";
    if (!finish(run) && !trouble)
        trouble = "it hung";
    if (trouble)
        return trouble;

    run->calls = tally->calls;
    if (!client || run->status != TERMINATED) {
        run->blocks = tally->blocks;
        run->descriptors = tally->descriptors;
        if (run->status > (*tally->failed ? 1 : 0))
            return "it crashed, or gave the wrong status";
        if (run->status == 1 && !*contents(errors))
            return "it failed without a message";
        run->printed = *contents(output);
        if (run->status == 0 && first.printed && !run->printed && !*contents(errors))
            return "it printed nothing, and called that success";
    }
    return !first.pid || tally->gave_up || holds_no_more(run) ? NULL : "it leaked";
}

static bool passes(struct run *run, long fail_at)
{
    const char *trouble = run_with_fault(run, fail_at);
    if (trouble)
        printf("%s: with call %ld failing (%s), %s\n    status %d, %ld blocks and %ld descriptors; "
               "without the fault %ld and %ld\n%.600s",
               command, fail_at, tally->failed, trouble, run->status, run->blocks, run->descriptors,
               first.blocks, first.descriptors, contents(errors));
    return !trouble;
}

static int scratch_file(const char *folder)
{
    int file = open(folder, O_TMPFILE | O_RDWR | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0)
        err(2, "cannot make a file in %s", folder);
    return file;
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5)
        errx(2, "usage: sweep SHIM FOLDER COMMAND [CLIENT]");
    command = argv[3];
    client = argc == 5 && *argv[4] ? argv[4] : NULL;
    output = scratch_file(argv[2]);
    errors = scratch_file(argv[2]);
    client_output = scratch_file(argv[2]);
    int file = scratch_file(argv[2]);
    if (ftruncate(file, sizeof *tally) < 0 ||
        (tally = mmap(0, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) ==
            MAP_FAILED ||
        asprintf(&shimmed, "export LD_PRELOAD='%s' " TALLY_VARIABLE "=/proc/%d/fd/%d; exec %s",
                 argv[1], getpid(), file, command) < 0)
        err(2, "cannot start");

    struct run run;
    if (!passes(&run, 0))
        return 1;
    first = run;
    if (first.calls == 0)
        errx(1, "%s: the shim saw no calls", command);

    int faults = 0, failures = 0;
    for (long call = 1; call <= first.calls && failures < REPORTS_MAX;
         call += call < EVERY_CALL_UP_TO ? 1 : call / 4) {
        failures += !passes(&run, call);
        faults += *tally->failed != '\0';
    }
    printf("%s: %d faults, %d handled badly\n", command, faults, failures);
    return failures > 0;
}
