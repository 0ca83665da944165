#include <handles.h>
#include <pthread.h>
#include <stdatomic.h>
#include <weft/timer.h>

static weft_timer *timer;
static atomic_int firings;

static void mark_second(void *arg)
{
    mark_step((char)('0' + fake_clock_elapsed() / WEFT_SECOND));
    if (arg)
        weft_sleep(*(weft_time *)arg);
}

FAKE_CLOCK_TEST(a_timer_can_be_reset_and_cancelled)
{
    timer = weft_timer_create(mark_second, NULL);
    assert_fails(weft_timer_set(timer, 0, -1), EINVAL);
    weft_timer_set(timer, 5 * WEFT_SECOND, 0);
    weft_timer_set(timer, 2 * WEFT_SECOND, 0);
    weft_sleep(6 * WEFT_SECOND);
    ck_assert(!weft_timer_cancel(timer));
    weft_timer_set(timer, WEFT_SECOND, 0);
    ck_assert(weft_timer_cancel(timer));
    weft_sleep(2 * WEFT_SECOND);
    ck_assert_str_eq(marked_steps(), "2");
    weft_timer_destroy(timer);
}

FAKE_CLOCK_TEST(a_slow_timer_never_overlaps_and_destroy_waits_for_it)
{
    timer = weft_timer_create(mark_second, &(weft_time){3 * WEFT_SECOND});
    weft_timer_set(timer, WEFT_SECOND, WEFT_SECOND);
    weft_sleep(8 * WEFT_SECOND);
    weft_timer_destroy(timer);
    ck_assert_str_eq(marked_steps(), "147");
    ck_assert_int_eq(fake_clock_elapsed(), 10 * WEFT_SECOND);
}

static void destroy_at_third(void *arg)
{
    (void)arg;
    if (++firings == 3)
        weft_timer_destroy(timer);
}

static void set_recurring(void)
{
    ck_assert_int_eq(weft_timer_set(timer, 0, WEFT_MS), 0);
}

TEST(a_timer_keeps_the_run_going_until_it_destroys_itself)
{
    timer = weft_timer_create(destroy_at_third, NULL);
    assert_fails(weft_timer_set(timer, 0, 0), ESRCH);
    run_on_fibers(2, set_recurring);
    ck_assert_int_eq(firings, 3);
}

static void count_alone(void *arg)
{
    (void)arg;
    static atomic_int inside;
    ck_assert_int_eq(inside++, 0);
    weft_yield();
    inside--;
    firings++;
}

static void *meddle(void *arg)
{
    unsigned seed = *(unsigned *)arg;
    for (int i = 0; i < 300; i++) {
        if (test_random(&seed, 3))
            weft_timer_set(timer, test_random(&seed, 50) * WEFT_US, (i % 2) * WEFT_MS);
        else
            weft_timer_cancel(timer);
        if (weft_self())
            weft_sleep(test_random(&seed, 50) * WEFT_US);
        else
            usleep(20);
    }
    return NULL;
}

static void meddle_on_fiber(void *arg)
{
    meddle(arg);
}

FIBER_TEST(workers_and_a_thread_may_change_a_firing_timer, 3)
{
    timer = weft_timer_create(count_alone, NULL);
    unsigned seeds[] = {1, 2, 3, 4};
    pthread_t thread;
    pthread_create(&thread, NULL, meddle, &seeds[3]);
    weft_fiber *fibers[3];
    for (int i = 0; i < 3; i++)
        fibers[i] = spawn_on(i, meddle_on_fiber, &seeds[i]);
    for (int i = 0; i < 3; i++)
        join(fibers[i]);
    pthread_join(thread, NULL);

    int before = firings;
    weft_timer_set(timer, 0, 0);
    while (firings == before)
        weft_sleep(WEFT_MS);
    weft_timer_destroy(timer);
    before = firings;
    weft_sleep(3 * WEFT_MS);
    ck_assert_int_eq(firings, before);
}
