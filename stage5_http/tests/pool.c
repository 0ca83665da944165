/* The pool of resources. */
#include <fibers.h>
#include <stdatomic.h>
#include <weft/deadline.h>
#include <weft/hooks.h>
#include <weft/pool.h>

struct resource {
    atomic_bool in_use;
    bool stale;
};

static weft_pool *pool;
static atomic_int opened, closed, open_error;
static int limit;

static void *open_resource(void *arg)
{
    (void)arg;
    if (open_error) {
        errno = open_error;
        return NULL;
    }
    int count = ++opened;
    ck_assert_int_le(count - closed, limit);
    weft_yield();
    return calloc(1, sizeof(struct resource));
}

static void close_resource(void *resource, void *arg)
{
    (void)arg;
    ck_assert(weft_current_deadline() != WEFT_FOREVER);
    ck_assert(weft_sleep(0) == 0 || errno == ETIMEDOUT); /* never ECANCELED */
    errno = EIO;
    free(resource);
    closed++;
}

static bool is_fresh(void *resource, void *arg)
{
    (void)arg;
    return !((struct resource *)resource)->stale;
}

static void start(int count, weft_time max_wait)
{
    limit = count;
    pool = weft_pool_create(&(struct weft_pool_options){open_resource, close_resource, is_fresh,
                                                        .limit = count, .max_wait = max_wait});
    ck_assert_ptr_nonnull(pool);
}

static void stop(void)
{
    weft_pool_destroy(pool);
    ck_assert_int_eq(opened, closed);
}

static void borrow_often(void *arg)
{
    (void)arg;
    for (int i = 0; i < 50; i++) {
        struct resource *resource = weft_pool_take(pool);
        if (!resource) {
            ck_assert_int_eq(errno, ECANCELED);
            return;
        }
        ck_assert(!atomic_exchange(&resource->in_use, true));
        weft_yield();
        resource->in_use = false;
        (i % 10 == 9 ? weft_pool_discard : weft_pool_give)(pool, resource);
    }
}

FIBER_TEST(pool_keeps_its_limit_and_loses_no_turn_to_a_cancel, 3)
{
    start(4, 0);
    weft_fiber *fibers[30];
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn_on(i % 3, borrow_often, NULL);
    for (int i = 0; i < COUNT(fibers); i += 2) {
        weft_yield();
        weft_cancel(fibers[i]);
    }
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
    void *all[4];
    for (int i = 0; i < COUNT(all); i++)
        ck_assert_ptr_nonnull(all[i] = weft_pool_take(pool));
    for (int i = 0; i < COUNT(all); i++)
        weft_pool_give(pool, all[i]);
    stop();
}

FIBER_TEST(pool_reuses_what_passes_its_check_and_survives_a_failed_open, 1)
{
    start(1, 0);
    open_error = ECONNREFUSED;
    assert_fails(weft_pool_take(pool) ? 0 : -1, ECONNREFUSED);
    open_error = 0;
    struct resource *resource = weft_pool_take(pool);
    weft_pool_give(pool, resource);
    ck_assert(weft_pool_take(pool) == resource && opened == 1);
    resource->stale = true;
    weft_pool_give(pool, resource);
    weft_pool_give(pool, weft_pool_take(pool));
    ck_assert(opened == 2 && closed == 1);
    stop();
}

FIBER_TEST(pool_waits_end_with_the_deadline_or_max_wait, 1)
{
    for (weft_time max_wait = 0; max_wait <= 200 * WEFT_MS; max_wait += 200 * WEFT_MS) {
        start(1, max_wait);
        void *only = weft_pool_take(pool);
        weft_scope scope = weft_timeout(max_wait ? WEFT_FOREVER : WEFT_MS);
        assert_fails(weft_pool_take(pool) ? 0 : -1, ETIMEDOUT);
        weft_scope_end(scope);
        weft_pool_give(pool, only);
        ck_assert_int_eq(opened - closed, 1); /* max_wait does not cover the use */
        stop();
    }
}

static void give_when_cancelled(void *arg)
{
    (void)arg;
    void *resource = weft_pool_take(pool);
    weft_cancel(weft_self());
    errno = EDOM;
    weft_pool_give(pool, resource);
    ck_assert_int_eq(errno, EDOM);
}

FIBER_TEST(pool_discards_after_a_cancel_or_a_timeout, 1)
{
    start(1, 0);
    join(spawn(give_when_cancelled, NULL));
    ck_assert_int_eq(closed, 1);

    void *resource = weft_pool_take(pool); /* the scope is round the give */
    weft_scope scope = weft_timeout(0);
    weft_pool_give(pool, resource);
    weft_scope_end(scope);
    ck_assert_int_eq(closed, 2);

    do { /* the scope is round the take */
        scope = weft_timeout(20 * WEFT_MS);
        resource = weft_pool_take(pool);
        assert_fails(weft_sleep(WEFT_FOREVER), ETIMEDOUT);
        weft_scope_end(scope);
    } while (!resource);
    weft_pool_give(pool, resource);
    ck_assert_int_eq(closed, 3);
    stop();
}

FIBER_TEST(pool_discards_after_a_library_timeout_that_has_ended, 1)
{
    start(1, 0);
    int ends[2];
    socket_pair(ends);
    for (int answered = 1; answered >= 0; answered--) {
        void *resource = weft_pool_take(pool);
        ck_assert_int_eq(write(ends[1], "x", answered), answered);
        weft_scope scope = weft_library_timeout(answered ? WEFT_FOREVER : WEFT_MS);
        ck_assert_int_eq(read(ends[0], &(char){0}, 1) == 1, answered);
        weft_scope_end(scope);
        weft_pool_give(pool, resource);
        ck_assert_int_eq(closed, !answered);
    }
    close(ends[0]);
    close(ends[1]);
    stop();
}

static void give_twice_on_a_fiber(void *arg)
{
    (void)arg;
    start(1, 0);
    void *resource = weft_pool_take(pool);
    weft_pool_give(pool, resource);
    weft_pool_give(pool, resource);
}

static void give_twice(void)
{
    weft_run(1, give_twice_on_a_fiber, NULL);
}

TEST(pool_misuse_stops_the_program)
{
    assert_panics(give_twice, "has not lent it out");
    assert_fails(weft_pool_create(NULL) ? 0 : -1, EINVAL);
}
