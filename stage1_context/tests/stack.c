#include <harness.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <weft/coro.h>
#include <weft/internal/stack.h>

static struct stack *allocate(size_t size)
{
    struct stack *stack = stack_allocate(size);
    ck_assert_ptr_nonnull(stack);
    return stack;
}

TEST(stack_has_the_rounded_size_and_all_of_it_is_writable)
{
    static const size_t sizes[][2] = {
        {1, WEFT_STACK_MIN}, {65536, 65536}, {65537, 131072}, {9 << 20, 16 << 20}};
    for (int i = 0; i < COUNT(sizes); i++) {
        struct stack *first = allocate(sizes[i][0]), *second = allocate(sizes[i][0]);
        ck_assert_uint_eq(first->size, sizes[i][1]);
        size_t usable = (char *)first - first->base;
        ck_assert_uint_ge(usable, first->size - 1024);
        memset(first->base, 1, usable);
        memset(second->base, 2, (char *)second - second->base);
        ck_assert_msg(first->base[0] == 1 && first->base[usable - 1] == 1, "two stacks overlap");
        stack_release(first);
        stack_release(second);
    }
}

static int pretended_page_size;

int getpagesize(void)
{
    return pretended_page_size ? pretended_page_size : (int)sysconf(_SC_PAGESIZE);
}

TEST(stacks_and_guards_are_whole_pages_of_any_size)
{
    for (pretended_page_size = 16384; pretended_page_size <= 65536; pretended_page_size *= 2) {
        for (size_t size = 1; size <= WEFT_STACK_DEFAULT; size *= 2) {
            struct stack *first = allocate(size), *second = allocate(size);
            ck_assert_uint_eq(first->size % pretended_page_size, 0);
            if (first->slab == second->slab)
                ck_assert_int_eq((second->base - first->base) % pretended_page_size, 0);
        }
    }
}

static void *allocate_elsewhere(void *stack)
{
    *(struct stack **)stack = allocate(WEFT_STACK_DEFAULT);
    return NULL;
}

static char *base_for_another_thread(void)
{
    struct stack *stack;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, allocate_elsewhere, &stack), 0);
    pthread_join(thread, NULL);
    return stack->base;
}

TEST(cached_stack_is_private_until_the_cache_is_turned_off)
{
    stack_cache_set(true);
    struct stack *mine = allocate(WEFT_STACK_DEFAULT);
    stack_release(mine);
    ck_assert_ptr_ne(base_for_another_thread(), mine->base);
    stack_cache_set(false);
    ck_assert_ptr_eq(base_for_another_thread(), mine->base);
}

static volatile char *target;

static void touch_target(void)
{
    signal(SIGSEGV, SIG_DFL);
    *target = 1;
}

TEST(guard_lies_below_every_stack)
{
    if (test_is_instrumented())
        skip_test("Valgrind would count the fault as an error");
    for (int i = 0; i < 64; i++) { /* a whole slab */
        struct stack *stack = allocate(WEFT_STACK_DEFAULT);
        target = stack->base - 1;
        ck_assert_msg(run_function(touch_target).status == 128 + SIGSEGV,
                      "the byte below stack %d can be written", i);
        target = stack->base - STACK_GUARD_SIZE;
        ck_assert_msg(run_function(touch_target).status == 128 + SIGSEGV,
                      "the guard of stack %d is too narrow", i);
    }
}

TEST(released_stack_is_used_again)
{
    struct stack *first = allocate(WEFT_STACK_DEFAULT);
    stack_release(first);
    ck_assert_ptr_eq(allocate(WEFT_STACK_DEFAULT), first);
}

TEST(pool_gives_a_burst_back)
{
    static struct stack *stacks[2000];
    static char *bases[COUNT(stacks)];
    for (int i = 0; i < COUNT(stacks); i++) {
        stacks[i] = allocate(WEFT_STACK_DEFAULT);
        bases[i] = stacks[i]->base;
        bases[i][0] = 1;
    }
    for (int i = 0; i < COUNT(stacks); i++)
        stack_release(stacks[i]);

    int mapped = 0, resident = 0;
    for (int i = 0; i < COUNT(stacks); i++) {
        unsigned char page = 0;
        mapped += mincore(bases[i], 1, &page) == 0;
        resident += page & 1;
    }
    ck_assert_int_le(resident, 256);
    ck_assert_int_le(mapped, 256 + 64);

    stack_pool_trim();
    for (int i = 0; i < COUNT(stacks); i++)
        assert_fails(mincore(bases[i], 1, &(unsigned char){0}), ENOMEM);
}

TEST(allocation_fails_cleanly_and_recovers)
{
    if (test_is_instrumented())
        skip_test("the tools need more address space than the limit leaves");
    static struct stack *stacks[4096];
    int count = 0;
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){256 << 20, 256 << 20}), 0);
    while (count < COUNT(stacks) && (stacks[count] = stack_allocate(WEFT_STACK_DEFAULT)))
        count++;
    ck_assert_int_eq(errno, ENOMEM);
    ck_assert_int_gt(count, 100);
    ck_assert_int_lt(count, COUNT(stacks));
    stack_release(stacks[0]);
    allocate(WEFT_STACK_DEFAULT);
}
