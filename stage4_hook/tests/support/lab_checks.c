#include "lab_checks.h"

#include <signal.h>
#include <weft/internal/errors.h>

void assert_gives_at(const char *file, int line, const char *call, long result, long expected)
{
    int error = errno_get();
    if (expected < 0 ? result == -1 && error == -expected : result == expected)
        return;
    const char *name = strerrorname_np(error);
    _ck_assert_failed(file, line, call, "%s should give %ld%s%s, but gave %ld%s%s", call,
                      expected < 0 ? -1 : expected, expected < 0 ? " with " : "",
                      expected < 0 ? strerrorname_np((int)-expected) : "", result,
                      result == -1 ? " with errno " : "", result == -1 && name ? name : "");
}

void assert_clock_at(const char *file, int line, const char *event, long least, long most)
{
    weft_time now = fake_clock_elapsed();
    if (now < least * WEFT_MS || now > most * WEFT_MS)
        _ck_assert_failed(file, line, event,
                          "%s at %.1f ms on the test's clock; expected from %ld to %ld ms", event,
                          (double)now / WEFT_MS, least, most);
}

struct plan {
    weft_time when;
    void (*action)(int);
    int arg;
};

static void carry_out(void *arg)
{
    struct plan plan = *(struct plan *)arg;
    free(arg);
    weft_sleep_until(plan.when);
    plan.action(plan.arg);
}

void act_after(int milliseconds, void (*action)(int), int arg)
{
    struct plan *plan = malloc(sizeof *plan);
    ck_assert_ptr_nonnull(plan);
    *plan = (struct plan){weft_after(milliseconds * WEFT_MS), action, arg};
    weft_detach(spawn(carry_out, plan));
}

/* Past the hooks, which are what is being tested. */
void put_byte(int fd)
{
    ck_assert_int_eq(SYSCALL(SYS_write, fd, "x", 1L), 1);
}

void hang_up(int fd)
{
    close(fd);
}

void raise_signal(int signo)
{
    raise(signo);
}

static void do_nothing(int signo)
{
    (void)signo;
}

void catch_signal(int signo, int flags)
{
    if (under_tsan())
        skip_test("under ThreadSanitizer the hooks do not see signal handlers");
    sigaction(signo, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = flags}, NULL);
}
