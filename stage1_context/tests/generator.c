#include <harness.h>
#include <weft/generator.h>

static int cleanups;

static void count_up(weft_generator *self, void *limit)
{
    for (long i = 1; i <= *(long *)limit; i++) {
        if (weft_generator_emit(self, &i) < 0) {
            ck_assert_int_eq(errno, ECANCELED);
            assert_fails(weft_generator_emit(self, &i), ECANCELED);
            break;
        }
    }
    cleanups++;
}

TEST(generator_gives_each_value_and_then_stays_ended)
{
    long value = 0;
    weft_generator *numbers = weft_generator_create(count_up, &(long){3}, sizeof value, 0);
    for (long i = 1; i <= 3; i++) {
        ck_assert(weft_generator_next(numbers, &value));
        ck_assert_int_eq(value, i);
    }
    ck_assert(!weft_generator_next(numbers, &value));
    ck_assert(!weft_generator_next(numbers, &value));
    ck_assert_int_eq(value, 3);
    weft_generator_destroy(numbers);
    ck_assert_int_eq(cleanups, 1);
}

TEST(generator_that_never_started_never_runs)
{
    weft_generator_destroy(weft_generator_create(count_up, &(long){3}, sizeof(long), 0));
    ck_assert_int_eq(cleanups, 0);
}

static void squares(weft_generator *self, void *arg)
{
    (void)arg;
    weft_generator *numbers = weft_generator_create(count_up, &(long){100}, sizeof(long), 0);
    long n;
    while (weft_generator_next(numbers, &n) && weft_generator_emit(self, &(long){n * n}) == 0)
        continue;
    weft_generator_destroy(numbers);
}

TEST(destroy_lets_a_pipeline_clean_up)
{
    long value;
    weft_generator *generator = weft_generator_create(squares, NULL, sizeof value, 0);
    for (int i = 0; i < 5; i++)
        ck_assert(weft_generator_next(generator, &value));
    ck_assert_int_eq(value, 25);
    weft_generator_destroy(generator);
    ck_assert_int_eq(cleanups, 1);
}
