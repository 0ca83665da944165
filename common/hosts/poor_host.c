/* Usage: poor_host PROGRAM [ARGUMENT...]
 * Runs a program as on the poorest host that Weft supports: not root, 1,024 descriptors, one core,
 * no IPv6, and a kernel without the newer calls. Its children inherit all of that. */
#include <err.h>
#include <errno.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOBODY = 65534, DESCRIPTORS = 1024, ANY = -1 };
enum { ADVICE_GUARD_INSTALL = 102, FLAG_NOWAIT = 8 }; /* MADV_GUARD_INSTALL and RWF_NOWAIT */

/* A call fails with `error` if its argument number `argument` is `value`. */
static const struct refusal {
    int call, argument, value, error;
} refusals[] = {
    {SYS_socket, 0, AF_INET6, EAFNOSUPPORT},   {SYS_madvise, 2, ADVICE_GUARD_INSTALL, EINVAL},
    {SYS_preadv2, 5, FLAG_NOWAIT, EOPNOTSUPP}, {SYS_pwritev2, 5, FLAG_NOWAIT, EOPNOTSUPP},
    {SYS_epoll_pwait2, ANY, 0, ENOSYS},        {SYS_openat2, ANY, 0, ENOSYS},
};

static void refuse(const struct refusal *refusal)
{
    int any = refusal->argument == ANY, index = any ? 0 : refusal->argument;
    unsigned low_half = offsetof(struct seccomp_data, args) + index * sizeof(__u64) +
                        (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0);
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal->call, any ? 2 : 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low_half),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal->value, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | refusal->error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter) < 0)
        err(1, "cannot install a seccomp filter");

    /* A filter that missed would let the tests pass for the wrong reason. */
    long args[6] = {0};
    args[index] = refusal->value;
    if (syscall(refusal->call, args[0], args[1], args[2], args[3], args[4], args[5]) != -1 ||
        errno != refusal->error)
        errx(1, "the filter does not refuse system call %d", refusal->call);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: poor_host PROGRAM [ARGUMENT...]");
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    if (sched_setaffinity(0, sizeof one_core, &one_core) < 0)
        err(1, "cannot keep to one core");
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}) < 0)
        err(1, "cannot limit the descriptors");
    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setgid(NOBODY) < 0 || setuid(NOBODY) < 0))
        err(1, "cannot stop being root");
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0)
        err(1, "cannot give up new privileges");
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++)
        refuse(&refusals[i]);
    execvp(argv[1], argv + 1);
    err(1, "cannot run %s", argv[1]);
}
