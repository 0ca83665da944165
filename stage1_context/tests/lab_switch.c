/* The mistakes that a first context_make, switch or coro_main tends to have. */
#include <harness.h>
#include <inttypes.h>
#include <weft/internal/coro.h>

enum { STACK_SIZE = 64 * 1024, MARGIN = 8 * 1024 };

static _Alignas(16) char memory[2][MARGIN + STACK_SIZE + MARGIN];
static struct context home, away[2];
static char steps[8];

static void take_turns(int self, char first_step)
{
    for (char step = first_step;; step++) {
        steps[strlen(steps)] = step;
        context_switch(&away[self], &home);
    }
}

static void letters(void)
{
    take_turns(0, 'a');
}

static void digits(void)
{
    take_turns(1, '1');
}

TEST_WITH_LIMIT(two_contexts_keep_to_their_own_stacks, 3)
{
    if (test_is_instrumented())
        skip_test("the tools must be told of a switch, and this test makes a bare one");
    memset(memory, '#', sizeof memory);
    context_make(&away[0], memory[0] + MARGIN, STACK_SIZE, letters);
    context_make(&away[1], memory[1] + MARGIN, STACK_SIZE, digits);
    ck_assert_msg(!steps[0], "context_make ran the entry function; only a switch should");
    for (int i = 0; i < 4; i++)
        context_switch(&home, &away[i % 2]);
    ck_assert_msg(!strcmp(steps, "a1b2"), "the steps were \"%s\", not \"a1b2\"", steps);
    for (int i = 0; i < MARGIN; i++) {
        ck_assert_msg(memory[0][i] == '#', "a byte below the stack was written");
        ck_assert_msg(memory[0][MARGIN + STACK_SIZE + i] == '#',
                      "the byte at stack + size + %d was written", i);
    }
}

/* switch_holding(from, to, values) loads the callee-saved registers from `values`, switches, and
 * stores what they hold afterwards. C cannot say which register a value is in. */
void switch_holding(struct context *from, const struct context *to, uint64_t *values);

#if defined(__x86_64__)
#define REGISTERS "rbx, rbp, r12, r13, r14, r15"
__asm__(".pushsection .text\n"
        "switch_holding:\n"
        "    .set at, 0\n"
        "    .irp r, " REGISTERS "\n push %\\r\n mov at(%rdx), %\\r\n .set at, at + 8\n .endr\n"
        "    push %rdx\n"
        "    call context_switch@PLT\n"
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
        "switch_holding:\n"
        "    sub sp, sp, #176\n"
        "    stp x2, x30, [sp, #160]\n"
        "    .set at, 0\n"
        "    .irp r, " REGISTERS "\n"
        "    str \\r, [sp, #at]\n ldr \\r, [x2, #at]\n .set at, at + 8\n .endr\n"
        "    bl context_switch\n"
        "    ldp x2, x30, [sp, #160]\n"
        "    .set at, 0\n"
        "    .irp r, " REGISTERS "\n"
        "    str \\r, [x2, #at]\n ldr \\r, [sp, #at]\n .set at, at + 8\n .endr\n"
        "    add sp, sp, #176\n"
        "    ret\n"
        ".popsection");
#endif

#ifdef REGISTERS
enum { MAX_REGISTERS = 19, OURS = 0x1000, THEIRS = 0x2000 };

static void hold(struct context *from, const struct context *to, uint64_t *values, uint64_t first)
{
    for (int i = 0; i < MAX_REGISTERS; i++)
        values[i] = first + i;
    switch_holding(from, to, values);
}

static void hold_other_values(void)
{
    uint64_t values[MAX_REGISTERS];
    hold(&away[0], &home, values, THEIRS);
}

TEST_WITH_LIMIT(switch_keeps_every_callee_saved_register, 3)
{
    if (test_is_instrumented())
        skip_test("the tools must be told of a switch, and this test makes a bare one");
    uint64_t values[MAX_REGISTERS];
    context_make(&away[0], memory[0], STACK_SIZE, hold_other_values);
    hold(&home, &away[0], values, OURS);

    char names[] = REGISTERS, *rest;
    uint64_t *value = values, expected = OURS;
    for (char *name = strtok_r(names, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        ck_assert_msg(*value == expected,
                      "%s was %#" PRIx64 " before the switch, %#" PRIx64 " after", name, expected,
                      *value);
        value++, expected++;
    }
}
#endif

static void do_nothing(void *arg)
{
    (void)arg;
}

TEST_WITH_LIMIT(ended_coroutine_keeps_its_stack_until_destroyed, 3)
{
    weft_coro *ended = weft_coro_create(do_nothing, NULL, 0);
    weft_coro_resume(ended);
    weft_coro *next = weft_coro_create(do_nothing, NULL, 0);
    ck_assert_msg(next != ended, "a new coroutine got the stack of one that is not destroyed yet");
    ck_assert_int_eq(weft_coro_state(ended), WEFT_CORO_DONE);
    weft_coro_destroy(ended);
    weft_coro_destroy(next);
}

static int own_yields;

static int count_yield(void)
{
    own_yields++;
    return 0;
}

static void yield_once(void *arg)
{
    (void)arg;
    weft_coro_yield();
}

TEST_WITH_LIMIT(a_coroutines_own_yield_takes_the_place_of_the_switch, 3)
{
    weft_coro *coro = weft_coro_create(yield_once, NULL, 0);
    coro->yield = count_yield;
    weft_coro_resume(coro);
    ck_assert_int_eq(own_yields, 1);
    ck_assert_int_eq(weft_coro_state(coro), WEFT_CORO_DONE);
    weft_coro_destroy(coro);
}
