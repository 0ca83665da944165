/* Sleeping workers, and waking them from other workers and foreign threads. */
#include <fibers.h>
#include <pthread.h>
#include <weft/internal/worker.h>

static void until_asleep(int worker)
{
    while (runtime.workers[worker].state != WORKER_ASLEEP)
        sched_yield();
}

/* The kernel's letter for a worker's thread: R if it could run, S if it sleeps. */
static char thread_state(pid_t thread)
{
    char path[64], state = '?';
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(path, "re");
    ck_assert_int_eq(fscanf(file, "%*d (%*[^)]) %c", &state), 1);
    fclose(file);
    return state;
}

static void note_thread(void *thread)
{
    *(_Atomic pid_t *)thread = gettid();
}

FIBER_TEST(idle_worker_sleeps_in_the_kernel, 2)
{
    _Atomic pid_t thread = 0;
    join(spawn_on(1, note_thread, (void *)&thread));
    ck_assert_int_ne(thread, gettid());
    for (int in_a_row = 0; in_a_row < 20;) { /* one that spins never gets there */
        usleep(200);
        in_a_row = thread_state(thread) == 'S' ? in_a_row + 1 : 0;
    }
}

enum { RALLY = 2000 };

static void return_wakes(void *partner)
{
    for (int i = 0; i < RALLY; i++) {
        ck_assert_int_eq(weft_park(), 0);
        weft_wake(partner);
    }
}

FIBER_TEST(wakes_between_workers_that_keep_falling_asleep, 2)
{
    weft_fiber *partner = spawn_on(1, return_wakes, weft_self());
    for (int i = 0; i < RALLY; i++) {
        weft_wake(partner);
        ck_assert_int_eq(weft_park(), 0);
    }
    join(partner);
}

static void *wake_when_all_sleep(void *fiber)
{
    until_asleep(0);
    until_asleep(1);
    mark_step('t');
    weft_wake(fiber);
    return NULL;
}

static pthread_t outsider;

static void wait_for_outsider(void)
{
    ck_assert_int_eq(pthread_create(&outsider, NULL, wake_when_all_sleep, weft_self()), 0);
    ck_assert_int_eq(weft_park(), 0);
    mark_step('f');
}

TEST(run_lasts_while_its_only_fiber_waits_for_a_foreign_thread)
{
    for (int i = 0; i < 20; i++) {
        run_on_fibers(2, wait_for_outsider);
        pthread_join(outsider, NULL);
        ck_assert_str_eq(marked_steps() + 2L * i, "tf");
    }
}

static atomic_int spawned, ran;

static void count_run(void *arg)
{
    (void)arg;
    ran++;
}

static void *spawn_until_refused(void *arg)
{
    struct weft_fiber_options detached = {.detached = true};
    for (int i = 0; i < 200; i++) {
        if (!weft_spawn_with(count_run, arg, &detached)) {
            ck_assert_int_eq(errno, ESRCH);
            break;
        }
        spawned++;
        sched_yield();
    }
    return NULL;
}

static void start_spawner(void)
{
    int before = ran;
    ck_assert_int_eq(pthread_create(&outsider, NULL, spawn_until_refused, NULL), 0);
    while (ran == before) {
        weft_yield();
        sched_yield();
    }
}

TEST(foreign_spawn_racing_the_stop_runs_or_is_refused)
{
    for (int i = 0; i < 30; i++) {
        run_on_fibers(1 + i % 3, start_spawner);
        pthread_join(outsider, NULL);
        ck_assert_int_eq(ran, spawned);
    }
}
