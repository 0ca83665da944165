/* Cancellation, shields, groups and fiber-local storage. */
#include <fibers.h>
#include <weft/group.h>
#include <weft/local.h>
#include <weft/scope.h>

static void wait_for_cancel(void *mark)
{
    assert_fails(weft_park(), ECANCELED);
    weft_yield(); /* so that whoever forgets to wait for us comes first */
    mark_step(*(char *)mark);
}

static void clean_up_shielded(void *arg)
{
    (void)arg;
    assert_fails(weft_park(), ECANCELED);
    weft_scope outer = weft_shield(), inner = weft_shield();
    weft_scope_end(inner);
    ck_assert_int_eq(weft_park(), 0);
    weft_scope_end(outer);
    weft_wake(weft_self());
    assert_fails(weft_park(), ECANCELED); /* although it need not have waited */
    assert_fails(weft_check(), ECANCELED);
}

FIBER_TEST(cancellation_lasts_but_a_shield_holds_it_off, 1)
{
    weft_fiber *fiber = spawn(clean_up_shielded, NULL);
    for (int i = 0; i < 3; i++) {
        weft_cancel(fiber);
        weft_yield();
        ck_assert_int_eq(weft_fiber_state(fiber), WEFT_FIBER_PARKED);
    }
    weft_wake(fiber);
    join(fiber);
}

FIBER_TEST(cancelled_join_leaves_the_fiber_joinable, 1)
{
    weft_fiber *fiber = spawn(wait_for_cancel, "a");
    weft_cancel(weft_self());
    assert_fails(weft_join(fiber), ECANCELED);
    weft_cancel(fiber);
    weft_scope scope = weft_shield();
    join(fiber);
    weft_scope_end(scope);
    ck_assert_str_eq(marked_steps(), "a");
}

static void add_sibling(void *group)
{
    weft_yield();
    if (strlen(marked_steps()) < 3)
        ck_assert_int_eq(weft_group_spawn(group, add_sibling, group, NULL), 0);
    mark_step('c');
}

FIBER_TEST(group_waits_for_children_that_children_add, 1)
{
    weft_group *group = weft_group_open();
    ck_assert_int_eq(weft_group_spawn(group, add_sibling, group, NULL), 0);
    ck_assert_int_eq(weft_group_close(group), 0);
    ck_assert_str_eq(marked_steps(), "cccc");
}

FIBER_TEST(group_cancel_reaches_children_that_have_not_started, 1)
{
    weft_group *group = weft_group_open();
    weft_group_spawn(group, wait_for_cancel, "c", NULL);
    weft_yield();
    weft_group_spawn(group, wait_for_cancel, "c", NULL);
    weft_group_cancel(group);
    assert_fails(weft_group_spawn(group, wait_for_cancel, "x", NULL), ECANCELED);
    ck_assert_int_eq(weft_group_close(group), 0);
    ck_assert_str_eq(marked_steps(), "cc");
}

static void parent_of(void *marks)
{
    char *mark = marks;
    weft_group *group = weft_group_open();
    weft_group_spawn(group, mark[2] ? parent_of : wait_for_cancel, mark + 1, NULL);
    assert_fails(weft_group_close(group), ECANCELED);
    mark_step(*mark);
}

FIBER_TEST(cancellation_goes_down_a_tree_and_ends_come_up, 3)
{
    weft_fiber *root = spawn(parent_of, "abcd");
    until_parked(root);
    weft_cancel(root);
    join(root);
    ck_assert_str_eq(marked_steps(), "dcba");
}

static void forget_group(void *arg)
{
    weft_group_spawn(weft_group_open(), wait_for_cancel, arg, NULL);
}

FIBER_TEST(child_does_not_outlive_a_parent_that_forgets_it, 2)
{
    join(spawn(forget_group, "c"));
    ck_assert_str_eq(marked_steps(), "c");
}

static int first_key, second_key;

static void mark_destroyed(void *mark)
{
    ck_assert_int_eq(weft_check(), 0); /* shielded */
    mark_step(*(char *)mark);
}

static void keep_values(void *marks)
{
    ck_assert_ptr_null(weft_local_get(first_key));
    ck_assert_int_eq(weft_local_set(first_key, "x"), 0);
    ck_assert_int_eq(weft_local_set(first_key, marks), 0);
    ck_assert_int_eq(weft_local_set(second_key, (char *)marks + 1), 0);
    weft_yield();
    ck_assert_ptr_eq(weft_local_get(first_key), marks);
    weft_cancel(weft_self());
}

FIBER_TEST(locals_are_private_and_destroyed_before_the_join, 1)
{
    first_key = weft_local_create(mark_destroyed);
    second_key = weft_local_create(mark_destroyed);
    weft_fiber *a = spawn(keep_values, "ab"), *b = spawn(keep_values, "cd");
    join(a);
    join(b);
    ck_assert_str_eq(marked_steps(), "badc");
    assert_fails(weft_local_set(second_key + 1, "x"), EINVAL);
}

TEST(local_keys_run_out_with_an_error)
{
    for (int i = 0; i < WEFT_LOCAL_KEYS_MAX; i++)
        ck_assert_int_eq(weft_local_create(NULL), i);
    assert_fails(weft_local_create(NULL), EAGAIN);
}
