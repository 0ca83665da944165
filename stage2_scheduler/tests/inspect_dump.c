#include <fcntl.h>
#include <fibers.h>
#include <signal.h>
#include <stdatomic.h>
#include <weft/coro.h>
#include <weft/inspect.h>

static atomic_bool spinning, released;

static void park_in_coroutine(void *arg)
{
    (void)arg;
    ck_assert_int_eq(weft_park(), 0);
}

static void nest(void *arg)
{
    weft_set_name("nester");
    weft_coro *coro = weft_coro_create(park_in_coroutine, arg, 0);
    weft_coro_resume(coro);
    weft_coro_destroy(coro);
}

static void spin(void *arg)
{
    (void)arg;
    weft_set_name("spinner");
    spinning = true;
    while (!released)
        continue;
}

static void idle(void *arg)
{
    (void)arg;
}

/* Calls `look` with a fiber in each state. */
static void with_scene(void (*look)(void))
{
    weft_fiber *nester = spawn_on(0, nest, NULL), *spinner = spawn_on(1, spin, NULL);
    until_parked(nester);
    while (!spinning)
        weft_yield();
    weft_fiber *fresh = spawn(idle, NULL);
    look();
    released = true;
    weft_wake(nester);
    join(nester);
    join(spinner);
    join(fresh);
}

static void check_dump(void)
{
    char path[256];
    snprintf(path, sizeof path, "%s/dump", test_dir());
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    ck_assert_int_eq(weft_dump(fd), 0);
    static char dump[16384];
    ck_assert_int_gt(pread(fd, dump, sizeof dump - 1, 0), 0);
    close(fd);
    assert_fails(weft_dump(fd), EBADF);

    assert_contains(dump, "\"main\": running, worker 0, age ");
    assert_contains(dump, "\"nester\": parked (wake), worker 0, age ");
    assert_contains(dump, "\"spinner\": running, worker 1");
    assert_contains(dump, ": not started");
    assert_contains(dump, "    check_dump at ");
    assert_contains(dump, "    park_in_coroutine at ");
    assert_contains(dump, "    nest at ");
    if (!test_is_instrumented()) /* TSan and Valgrind deliver signals late */
        assert_contains(dump, "    spin at ");
}

FIBER_TEST(dump_shows_every_fiber, 2)
{
    with_scene(check_dump);
}

static void check_snapshot(void)
{
    struct weft_stats stats;
    struct weft_worker_stats workers[2];
    ck_assert_int_eq(weft_snapshot(&stats, NULL, 0), 0);
    ck_assert_int_eq(stats.workers, 2);
    ck_assert_int_eq(weft_snapshot(&stats, workers, 2), 0);
    ck_assert(stats.fibers == 4 && stats.ready == 1 && stats.running == 2 && stats.parked == 1);
    ck_assert(workers[0].queued == 1 && workers[0].stealable == 1 && workers[0].parked == 1);
    ck_assert(workers[0].fiber == weft_fiber_id(weft_self()));
    ck_assert(!workers[1].asleep && workers[1].queued == 0);
}

FIBER_TEST(snapshot_counts_fibers_and_queues, 2)
{
    with_scene(check_snapshot);
}

TEST(inspection_needs_a_run)
{
    assert_fails(weft_snapshot(&(struct weft_stats){0}, NULL, 0), ESRCH);
    assert_fails(weft_dump(STDERR_FILENO), ESRCH);
}

static void quit(void *arg)
{
    (void)arg;
    raise(SIGQUIT);
    fputs("still here\n", stderr);
}

static void run_and_quit(void)
{
    weft_run(1, quit, NULL);
}

TEST(sigquit_dumps_and_goes_on)
{
    struct outcome run = run_function(run_and_quit);
    ck_assert_int_eq(run.status, 0);
    assert_contains(run.output, "\"main\": running");
    assert_contains(run.output, "weft: end of the dump\nstill here\n");
}

TEST(watchdog_tells_computing_from_blocking)
{
    if (test_is_instrumented())
        skip_test("/proc would show the tool's system calls, not the program's");
    struct outcome run = run_command("WEFT_WATCHDOG_MS=20 $TEST_BUILD/stage2/bug_hog");
    ck_assert_int_eq(run.status, 0);
    assert_contains(run.output, "\"cruncher\" has held worker 0 for ");
    assert_contains(run.output, " ms, computing\n");
    assert_contains(run.output, "    crunch at ");
    assert_contains(run.output, " ms, blocked in system call ");
    assert_contains(run.output, "    block at ");
    assert_contains(run.output, "sem_timedwait: Connection timed out"); /* not interrupted */
}

TEST(bad_setting_is_refused)
{
    struct outcome run = run_command("WEFT_WATCHDOG_MS=-5 $TEST_BUILD/stage2/ten_fibers");
    ck_assert_int_eq(run.status, 2);
    assert_contains(run.output, "WEFT_WATCHDOG_MS must be a whole number");
}
