/* Slabs, without the pool that stands before them. */
#include "../src/slab.h"

#include <harness.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static int guards_allowed = -1; /* no limit */
static void *refused;
static size_t without_huge_pages;
static void (*visitor)(void); /* runs inside the next madvise, as another thread might */

/* These take the place of libc's, so that a test can have a guard refused. */
static int guard_call(long number, void *pages, size_t size, int argument)
{
    if (size == STACK_GUARD_SIZE && guards_allowed == 0) {
        refused = pages;
        errno = ENOMEM;
        return -1;
    }
    int result = (int)syscall(number, pages, size, argument);
    if (size == STACK_GUARD_SIZE && guards_allowed > 0 && result == 0)
        guards_allowed--;
    return result;
}

int mprotect(void *pages, size_t size, int protection)
{
    return guard_call(SYS_mprotect, pages, size, protection);
}

int madvise(void *pages, size_t size, int advice)
{
    void (*visit)(void) = visitor;
    visitor = NULL;
    if (visit)
        visit();
    if (advice == MADV_NOHUGEPAGE)
        without_huge_pages += size;
    return guard_call(SYS_madvise, pages, size, advice);
}

static bool is_mapped(void *page)
{
    return mincore(page, 1, &(unsigned char){0}) == 0;
}

enum { ORDER = 3 };

TEST_WITH_LIMIT(a_refused_guard_leaves_nothing_behind, 3)
{
    struct stack stack;
    guards_allowed = 2;
    assert_fails(slab_take(&stack, ORDER), ENOMEM);
    ck_assert_msg(!is_mapped(refused), "a slab whose third guard was refused is still mapped");
    guards_allowed = -1;
    ck_assert_int_eq(slab_take(&stack, ORDER), 0);
}

TEST(a_slab_lasts_until_its_last_stack_is_given_back)
{
    struct stack stacks[65];
    for (int i = 0; i < COUNT(stacks); i++)
        ck_assert_int_eq(slab_take(&stacks[i], ORDER), 0);
    ck_assert_msg(stacks[63].slab == stacks[0].slab && stacks[64].slab != stacks[0].slab,
                  "expected 64 stacks from the first slab, and the next from a second");
    slab_give_back(stacks[64]);
    ck_assert_msg(!is_mapped(stacks[64].base), "a slab with no stack in use is still mapped");

    struct stack given = stacks[40];
    given.base[0] = 1;
    slab_give_back(given);
    ck_assert_int_eq(slab_take(&stacks[40], ORDER), 0);
    ck_assert_msg(stacks[40].base == given.base, "a full slab's stack was not used again");
    ck_assert_msg(given.base[0] == 0, "a stack that was given back kept its memory");
}

TEST(a_stack_gets_no_huge_pages)
{
    struct stack stack;
    ck_assert_int_eq(slab_take(&stack, ORDER), 0);
    ck_assert_msg(without_huge_pages >= 64 * stack.size, "a slab may be given huge pages");
}

static struct stack visitors_stack;

/* It spins for ever if its caller holds the lock. */
static void take_a_stack(void)
{
    ck_assert_int_eq(slab_take(&visitors_stack, ORDER), 0);
    visitors_stack.base[0] = 1;
}

TEST_WITH_LIMIT(others_can_take_stacks_during_a_system_call, 3)
{
    struct stack first, other_size;
    ck_assert_int_eq(slab_take(&first, ORDER), 0);
    visitor = take_a_stack;
    ck_assert_int_eq(slab_take(&other_size, ORDER + 1), 0);

    visitor = take_a_stack;
    slab_give_back(first);
    ck_assert_msg(visitors_stack.base[0] == 1, "a stack lost its pages after it was taken again");
}
