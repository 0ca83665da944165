#include "twin.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The child sleeps, reads a byte and exits with 7, all through hooks that must not park there. */
static pid_t start_child(int fd)
{
    pid_t pid = fork();
    if (pid == 0)
        _exit(usleep(1000) == 0 && read(fd, &(char){0}, 1) == 1 ? 7 : 1);
    assert_ok(pid);
    return pid;
}

TWIN_TEST(every_wait_call_waits)
{
    int ends[2], status = 0;
    struct rusage usage;
    socket_pair(ends);
    for (int call = 0; call < 4; call++) {
        pid_t pid = start_child(ends[0]);
        ck_assert_int_eq(waitpid(pid, &status, WNOHANG), 0);
        struct task *writer = later(write_x, ends[1]);
        pid_t ended = call == 0   ? wait(&status)
                      : call == 1 ? waitpid(pid, &status, 0)
                      : call == 2 ? wait3(&status, 0, &usage)
                                  : wait4(0, &status, 0, &usage);
        ck_assert_int_eq(ended, pid);
        ck_assert_int_eq(WEXITSTATUS(status), 7);
        finish(writer);
    }
    assert_fails(wait(NULL), ECHILD);
}

static void stop_process(int pid)
{
    assert_ok(kill(pid, SIGSTOP));
}

TWIN_TEST(waitid_sees_a_stop_and_an_end)
{
    int ends[2];
    siginfo_t info;
    socket_pair(ends);
    pid_t pid = start_child(ends[0]);
    struct task *stopper = later(stop_process, pid);
    ck_assert_int_eq(waitid(P_PID, pid, &info, WSTOPPED), 0);
    ck_assert_int_eq(info.si_code, CLD_STOPPED);
    finish(stopper);
    kill(pid, SIGKILL);
    ck_assert_int_eq(waitid(P_ALL, 0, &info, WEXITED), 0);
    ck_assert_int_eq(info.si_pid, pid);
}

static void ignore(int number)
{
    (void)number;
}

TWIN_TEST(sigchld_does_not_fail_the_wait_for_that_child)
{
    if (under_tsan())
        skip_test("ThreadSanitizer can deadlock if a signal comes during a hooked wait");
    int ends[2];
    socket_pair(ends);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = ignore}, NULL);
    pid_t pid = start_child(ends[0]);
    struct task *writer = later(write_x, ends[1]);
    ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
    finish(writer);
}

static void read_x(int fd)
{
    ck_assert_int_eq(read(fd, &(char){0}, 1), 1);
}

/* Not inlined: vfork returns twice, which must not disturb the caller's variables. */
static __attribute__((noinline)) pid_t close_in_child(int fd)
{
    /* NOLINTBEGIN(clang-analyzer-*): programs do this, so it must work */
    pid_t pid = vfork();
    if (pid == 0) {
        close(fd);
        usleep(1000);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-*) */
    return pid;
}

TWIN_TEST(vfork_child_leaves_the_parents_waits_alone)
{
    int ends[2], status;
    socket_pair(ends);
    struct task *reader = later(read_x, ends[0]);
    usleep(2 * PAUSE_MS * 1000);
    pid_t pid = close_in_child(ends[0]);
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, 0);
    write_x(ends[1]);
    finish(reader);
}

TWIN_TEST(waitid_does_not_wait_on_a_nonblocking_pidfd)
{
    pid_t child = fork();
    assert_ok(child);
    if (child == 0) {
        sleep(60);
        _exit(0);
    }
    int pidfd = (int)syscall(SYS_pidfd_open, child, O_NONBLOCK);
    siginfo_t info;
    if (pidfd >= 0) /* Linux 5.10; 3 is P_PIDFD, which glibc names from 2.36 */
        assert_fails(waitid(3, pidfd, &info, WEXITED), EAGAIN);
    assert_ok(kill(child, SIGKILL));
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
}
