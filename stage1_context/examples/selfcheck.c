/* Checks the context switch without the test library, so that it can run under an emulator.
 * Exits with 0 if all is well. */
#include <err.h>
#include <fenv.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/coro.h>

static int failures;

static void expect(bool holds, const char *what)
{
    printf("%s: %s\n", holds ? "ok" : "FAILED", what);
    failures += !holds;
}

/* More live values than a CPU has callee-saved registers, so an optimiser uses them all. */
static double mix(unsigned seed, bool yield)
{
    unsigned long a = seed, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = 10, k = 11;
    double p = seed, q = 2, r = 3, s = 4, t = 5, u = 6, v = 7, w = 8;
    for (int round = 0; round < 10; round++) {
        a += k, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g, i += h, j ^= i, k += j;
        p += w, q += p, r += q, s += r, t += s, u += t, v += u, w += v;
        if (yield)
            weft_coro_yield();
    }
    return (double)(a + b + c + d + e + f + g + h + i + j + k) + p + q + r + s + t + u + v + w;
}

static void keep_state(void *arg)
{
    int mode = *(int *)arg;
    _Alignas(16) char local[16];
    volatile uintptr_t address = (uintptr_t)local;
    expect(address % 16 == 0, "the stack is aligned");

    fesetround(mode);
    volatile unsigned seed = mode;
    volatile double alone = mix(seed, false);
    expect(mix(seed, true) == alone, "registers survive a switch");
    expect(fegetround() == mode, "the rounding mode survives a switch");
}

static void write_below_stack(void *arg)
{
    (void)arg;
    volatile char *frame = __builtin_frame_address(0);
    *(frame - WEFT_STACK_MIN) = 1;
}

static bool guard_faults(void)
{
    fflush(stdout);
    if (fork() == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL);
        close(STDERR_FILENO);
        weft_coro_resume(weft_coro_create(write_below_stack, NULL, WEFT_STACK_MIN));
        _exit(0);
    }
    int status;
    return wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV;
}

int main(void)
{
    weft_coro *up = weft_coro_create(keep_state, &(int){FE_UPWARD}, 0);
    weft_coro *down = weft_coro_create(keep_state, &(int){FE_DOWNWARD}, 0);
    if (!up || !down)
        err(1, "weft_coro_create");
    while (weft_coro_state(up) != WEFT_CORO_DONE) {
        weft_coro_resume(up);
        weft_coro_resume(down);
    }
    weft_coro_destroy(up);
    weft_coro_destroy(down);
    expect(fegetround() == FE_TONEAREST, "the thread keeps its own rounding mode");
    expect(guard_faults(), "a write below the stack faults");
    return failures != 0;
}
