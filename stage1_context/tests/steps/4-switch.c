/* Step 1.4: the switch in assembly. */
#include <coroutines.h>
#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void yield_often(void *arg)
{
    (void)arg;
    for (int i = 0; i < 100; i++)
        weft_coro_yield();
}

static void block_a_signal(void *arg)
{
    sigprocmask(SIG_BLOCK, arg, NULL);
}

/* Only a system call can change the signal mask, as swapcontext does at each switch. */
static void expect_same_signal_mask(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    weft_coro *coro = create(block_a_signal, &mask, 0);
    weft_coro_resume(coro);
    weft_coro_destroy(coro);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    expect(sigismember(&mask, SIGUSR1), "a switch made a system call: it changed the signal mask");
}

/* A seccomp filter has the kernel end the process at any system call except the one to exit. */
static void switch_without_system_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    weft_coro *started = create(yield_often, NULL, 0), *fresh = create(yield_often, NULL, 0);
    weft_coro_resume(started);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}) < 0)
        _exit(0); /* this system has no filters, so the signal mask has to be proof enough */
    for (int i = 0; i < 100; i++) {
        weft_coro_resume(started);
        weft_coro_resume(fresh);
    }
    _exit(0);
}

/* Coroutines start, yield and end while the kernel forbids every system call.
 * Expected: They make none. */
TEST(switch_makes_no_system_call)
{
#ifdef SWITCH_BY_UCONTEXT
    skip_test("this build of the library switches with ucontext");
#endif
    if (test_is_instrumented())
        skip_test("sanitizers and Valgrind make system calls of their own");
    expect_same_signal_mask();
    int status = run_function(switch_without_system_calls).status;
    expect(status != 128 + SIGSYS, "a resume or a yield made a system call; strace shows which");
    expect_equal("the exit status of a process that resumes and yields", status, 0);
}

/* call_holding(fn, arg, values) loads the callee-saved registers from `values`, calls fn(arg), and
 * stores what they hold afterwards. It is in assembly because C cannot name a register. */
void call_holding(void (*fn)(weft_coro *), weft_coro *arg, uint64_t *values);

#if defined(__x86_64__)
#define REGISTERS "rbx, rbp, r12, r13, r14, r15"
__asm__(".pushsection .text\n"
        "call_holding:\n"
        "    .set at, 0\n"
        "    .irp r, " REGISTERS "\n push %\\r\n mov at(%rdx), %\\r\n .set at, at + 8\n .endr\n"
        "    push %rdx\n"
        "    mov %rdi, %rax\n"
        "    mov %rsi, %rdi\n"
        "    call *%rax\n"
        "    pop %rdx\n"
        "    .irp r, r15, r14, r13, r12, rbp, rbx\n"
        "    .set at, at - 8\n mov %\\r, at(%rdx)\n pop %\\r\n .endr\n"
        "    ret\n"
        ".popsection");
#elif defined(__aarch64__)
#define REGISTERS                                                                                  \
    "x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, d8, d9, d10, d11, d12, d13, d14, d15"
__asm__(".pushsection .text\n"
        ".p2align 2\n"
        "call_holding:\n"
        "    sub sp, sp, #176\n"
        "    stp x2, x30, [sp, #160]\n"
        "    .set at, 0\n"
        "    .irp r, " REGISTERS "\n"
        "    str \\r, [sp, #at]\n ldr \\r, [x2, #at]\n .set at, at + 8\n .endr\n"
        "    mov x9, x0\n"
        "    mov x0, x1\n"
        "    blr x9\n"
        "    ldp x2, x30, [sp, #160]\n"
        "    .set at, 0\n"
        "    .irp r, " REGISTERS "\n"
        "    str \\r, [x2, #at]\n ldr \\r, [sp, #at]\n .set at, at + 8\n .endr\n"
        "    add sp, sp, #176\n"
        "    ret\n"
        ".popsection");
#endif

#ifdef REGISTERS
static void expect_registers_kept(const char *call, void (*fn)(weft_coro *), weft_coro *arg)
{
    static uint64_t next_value = UINT64_C(0xabcdef0100000000);
    uint64_t values[19], expected = next_value;
    for (int i = 0; i < COUNT(values); i++)
        values[i] = next_value++;
    call_holding(fn, arg, values);

    char names[] = REGISTERS, *rest;
    uint64_t *seen = values;
    for (char *name = strtok_r(names, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        expect(*seen == expected, "%s held %#" PRIx64 " before %s, but %#" PRIx64 " after it", name,
               expected, call, *seen);
        seen++, expected++;
    }
}

static void yield_holding(void *arg)
{
    for (int i = 0; i < 3; i++)
        expect_registers_kept("weft_coro_yield", (void (*)(weft_coro *))weft_coro_yield, arg);
}

/* Main and two coroutines put values of their own into every callee-saved register.
 * Expected: Each finds them unchanged after a resume or a yield. */
TEST(switch_keeps_every_callee_saved_register)
{
    weft_coro *coros[] = {create(yield_holding, NULL, 0), create(yield_holding, NULL, 0)};
    for (int i = 0; i < 8; i++)
        expect_registers_kept("weft_coro_resume", weft_coro_resume, coros[i % 2]);
    weft_coro_destroy(coros[0]);
    weft_coro_destroy(coros[1]);
}
#endif

static const char *rounding_name(int mode)
{
    return mode == FE_UPWARD      ? "upward"
           : mode == FE_DOWNWARD  ? "downward"
           : mode == FE_TONEAREST ? "to nearest"
                                  : "toward zero";
}

static void expect_rounding(const char *where, int mode)
{
    expect(fegetround() == mode, "%s: expected rounding %s, but fegetround says %s", where,
           rounding_name(mode), rounding_name(fegetround()));
#ifdef __x86_64__
    /* x86-64 keeps the mode twice. fegetround reads only the one in the x87 control word. */
    int sse_mode = (int)(__builtin_ia32_stmxcsr() >> 3 & 0xc00);
    expect(sse_mode == mode, "%s: expected rounding %s, but MXCSR says %s", where,
           rounding_name(mode), rounding_name(sse_mode));
#endif
}

static void round_own_way(void *mode)
{
    fesetround(AS_NUMBER(mode));
    for (int i = 0; i < 2; i++) {
        weft_coro_yield();
        expect_rounding("in a coroutine, after a yield", AS_NUMBER(mode));
    }
}

/* Main and two coroutines each choose another rounding mode.
 * Expected: Each keeps its own. */
TEST(each_coroutine_keeps_its_rounding_mode)
{
    weft_coro *coros[] = {create(round_own_way, AS_ARG(FE_UPWARD), 0),
                          create(round_own_way, AS_ARG(FE_TONEAREST), 0)};
    fesetround(FE_DOWNWARD);
    for (int i = 0; i < 6; i++) {
        weft_coro_resume(coros[i % 2]);
        expect_rounding("in main, after a resume", FE_DOWNWARD);
    }
    weft_coro_destroy(coros[0]);
    weft_coro_destroy(coros[1]);
}

/* Divisions that are inexact, by zero, and too small. With wrong modes, they raise SIGFPE or give
 * other results. */
static void divide(void *text)
{
    volatile double one = 1, zero = 0, tiny = DBL_MIN;
    volatile long double long_one = 1;
    snprintf(text, 200, "%a %La %a %a", one / 3, long_one / 3, one / zero, tiny / 4);
}

/* A new coroutine divides floating-point numbers, and prints the results.
 * Expected: It gets no signal, and the same results as main. */
TEST(new_coroutine_has_usable_floating_point_modes)
{
    char in_main[200], in_coroutine[200];
    divide(in_main);
    weft_coro *coro = create(divide, in_coroutine, 0);
    weft_coro_resume(coro);
    expect_text("the results of four divisions", in_coroutine, in_main);
    weft_coro_destroy(coro);
}

/* The compiler trusts the alignment of the stack, so it puts this variable at a multiple of 16
 * bytes from the stack pointer. */
static void measure_alignment(void *result)
{
    _Alignas(16) char variable[16];
    volatile uintptr_t address = (uintptr_t)variable;
    *(int *)result = (int)(address % 16);
}

/* Coroutines with several stack sizes look at the address of a local variable.
 * Expected: The stack is aligned to 16 bytes, as the calling convention asks. */
TEST(new_coroutine_has_an_aligned_stack)
{
    static const size_t sizes[] = {0, 65536, 65537, 65540, 65544, 100001};
    for (int i = 0; i < COUNT(sizes); i++) {
        int remainder = -1;
        weft_coro *coro = create(measure_alignment, &remainder, sizes[i]);
        weft_coro_resume(coro);
        expect(remainder == 0,
               "with a stack size of %zu: expected a variable at a multiple of 16, "
               "but its address leaves a remainder of %d",
               sizes[i], remainder);
        weft_coro_destroy(coro);
    }
}

/* examples/switch_cost.c is run.
 * Expected: It prints what a switch costs. The figure is not graded. */
TEST(example_switch_cost_works)
{
    assert_contains(run_example("stage1/switch_cost"), " ns for each switch");
}
