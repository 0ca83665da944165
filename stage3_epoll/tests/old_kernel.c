/* The millisecond fallback, on a kernel that is made to lack epoll_pwait2. */
#include <handles.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void lose_epoll_pwait2(void)
{
    if (syscall(SYS_epoll_pwait2, -1, NULL, 0, NULL, NULL, 0L) < 0 && errno == ENOSYS)
        return;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_epoll_pwait2, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT(rules), rules};
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter), 0);
}

FIBER_TEST(without_epoll_pwait2_sleeps_are_never_early, 1)
{
    lose_epoll_pwait2();
    for (weft_time duration = 100 * WEFT_US; duration < 5 * WEFT_MS; duration *= 2) {
        weft_time end = weft_after(duration);
        ck_assert_int_eq(weft_sleep_until(end), 0);
        ck_assert_int_ge(weft_now(), end);
    }
}
