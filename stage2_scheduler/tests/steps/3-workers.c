/* Step 2.3: several workers. The races that these tests meet only by luck are in races/. */
#include <on_fibers.h>
#include <os_threads.h>
#include <sched.h>

enum { WORKERS = 4 };

static weft_mutex *mutex;
static weft_channel *channel;
static atomic_int arrived;

static void (*task)(void *);

static void meet_then_work(void *arg)
{
    arrived++;
    block_until(&arrived, weft_worker_count(), "each idle worker starts one of the new fibers");
    task(arg);
}

/* Runs fn(0), fn(1) and so on, each on another worker, and waits for all of them. */
static void on_every_worker(void (*fn)(void *))
{
    weft_fiber *fibers[WORKERS];
    int others = weft_worker_count() - 1;
    arrived = 0;
    task = fn;
    for (int i = 0; i < others; i++)
        fibers[i] = spawn_elsewhere(meet_then_work, AS_ARG(i + 1));
    meet_then_work(AS_ARG(0));
    join_all(fibers, others);
}

static int workers_expected;
static pid_t calling_thread;
static atomic_int times_seen[WORKERS];

static void count_own_index(void *arg)
{
    (void)arg;
    int index = weft_worker_index();
    expect(index >= 0 && index < workers_expected,
           "weft_worker_index gave %d in a run with %d "
           "workers",
           index, workers_expected);
    expect((index == 0) == (gettid() == calling_thread),
           "worker %d %s the thread that called weft_run", index, index ? "is" : "is not");
    times_seen[index]++;
}

static void count_workers(void)
{
    expect_result(weft_worker_count(), workers_expected);
    expect_equal("the worker of the first fiber", weft_worker_index(), 0);
    on_every_worker(count_own_index);
    for (int i = 0; i < workers_expected; i++)
        expect_equal("fibers that were on one worker number", atomic_exchange(&times_seen[i], 0),
                     1);
}

/* In runs with 2, 4, 1 and 3 workers, as many fibers keep their threads busy at the same time.
 * Expected: Each is on a worker of its own, and the first fiber is on worker 0, the calling
 * thread. */
TEST(workers_run_at_the_same_time)
{
    static const int counts[] = {2, 4, 1, 3};
    calling_thread = gettid();
    for (int i = 0; i < COUNT(counts); i++) {
        workers_expected = counts[i];
        run_on_fibers(counts[i], count_workers);
    }
}

static void *look_from_outside(void *workers)
{
    expect_result(weft_worker_index(), -1);
    expect_result(weft_worker_count(), AS_NUMBER(workers));
    expect(!weft_self(), "weft_self is not NULL on a thread that is no worker");
    if (workers)
        assert_fails(weft_run(1, do_nothing, NULL), EBUSY);
    return NULL;
}

static void have_a_thread_look(void)
{
    pthread_join(start_thread(look_from_outside, AS_ARG(2)), NULL);
}

/* Main asks for its worker number before and after a run, and another thread during the run.
 * Expected: Each gets -1, and is in no fiber. The count of workers is 0 outside the run. */
TEST(other_threads_are_no_workers)
{
    look_from_outside(AS_ARG(0));
    run_on_fibers(2, have_a_thread_look);
    look_from_outside(AS_ARG(0));
}

static void expect_count(void *count)
{
    expect_equal("weft_worker_count", weft_worker_count(), AS_NUMBER(count));
}

/* weft_run is called with 0 workers, before and after the process is restricted to one CPU.
 * Expected: There is a worker for each CPU that the process may use. */
TEST(zero_means_a_worker_for_each_usable_cpu)
{
    cpu_set_t cpus;
    expect_result(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    int count = CPU_COUNT(&cpus) < WEFT_WORKERS_MAX ? CPU_COUNT(&cpus) : WEFT_WORKERS_MAX;
    expect_result(weft_run(0, expect_count, AS_ARG(count)), 0);
    for (int cpu = 0; CPU_COUNT(&cpus) > 1; cpu++)
        CPU_CLR(cpu, &cpus);
    expect_result(sched_setaffinity(0, sizeof cpus, &cpus), 0);
    expect_result(weft_run(0, expect_count, AS_ARG(1)), 0);
}

/* weft_run is called with -1 workers, with one more than WEFT_WORKERS_MAX, and with that number.
 * Expected: The first two fail with EINVAL, and the last works. */
TEST(number_of_workers_has_limits)
{
    assert_fails(weft_run(-1, do_nothing, NULL), EINVAL);
    assert_fails(weft_run(WEFT_WORKERS_MAX + 1, do_nothing, NULL), EINVAL);
    int most = scaled(WEFT_WORKERS_MAX);
    expect_result(weft_run(most, expect_count, AS_ARG(most)), 0);
}

static pthread_key_t key;
static atomic_int threads_ended;

/* A key's destructor is the last thing that a thread runs. */
static void end_slowly(void *value)
{
    (void)value;
    block_thread(20);
    threads_ended++;
}

static void mark_thread(void *number)
{
    pthread_setspecific(key, number);
}

static void mark_threads(void)
{
    on_every_worker(mark_thread);
}

/* The threads of three workers each take 20 ms to end.
 * Expected: All three have ended when weft_run returns. */
TEST(threads_have_ended_when_run_returns)
{
    pthread_key_create(&key, end_slowly);
    run_on_fibers(WORKERS, mark_threads);
    expect_equal("threads that had ended", threads_ended, WORKERS - 1);
}

static void spawn_late(void *arg)
{
    block_thread(20);
    weft_detach(spawn_elsewhere(set_flag, arg));
}

static void leave_work_elsewhere(void *flag)
{
    weft_detach(spawn_elsewhere(spawn_late, flag));
}

/* The first fiber ends while a detached fiber is busy on the other worker. That one later spawns a
 * fiber, and stays busy.
 * Expected: Worker 0 is still there to start it, and weft_run returns after both. */
TEST(workers_stay_until_every_fiber_has_ended)
{
    atomic_int ran = false;
    expect_result(weft_run(2, leave_work_elsewhere, &ran), 0);
    expect(ran, "weft_run returned while a fiber was running on another worker");
}

static void wait_in_several_ways(void *arg)
{
    pid_t thread = gettid();
    for (int i = 0; more_rounds(i, 50); i++) {
        errno = AS_NUMBER(arg);
        weft_yield();
        expect(gettid() == thread, "a fiber was on another thread after weft_yield");
        expect_equal("errno after a yield", errno, AS_NUMBER(arg));
        join(spawn(do_nothing, NULL));
        expect(gettid() == thread, "a fiber was on another thread after weft_join");
        weft_mutex_lock(mutex);
        expect(gettid() == thread, "a fiber was on another thread after weft_mutex_lock");
        weft_yield();
        weft_mutex_unlock(mutex);
    }
}

/* Twelve fibers on four workers yield, join and wait for a mutex.
 * Expected: Each stays on the thread where it first ran. */
FIBER_TEST(fiber_stays_on_its_worker, WORKERS)
{
    weft_fiber *fibers[12];
    mutex = new_mutex();
    for (int i = 0; i < COUNT(fibers); i++)
        fibers[i] = spawn(wait_in_several_ways, AS_ARG(i + 1));
    join_all(fibers, COUNT(fibers));
    weft_mutex_destroy(mutex);
}

static void yield_and_stay(void *arg)
{
    pid_t thread = gettid();
    for (int i = 0; i < 3; i++) {
        block_thread(2);
        if (arg)
            weft_wake(arg);
        weft_yield();
        expect(gettid() == thread, "an idle worker took a fiber that had already run on another");
    }
}

static void park_and_stay(void *arg)
{
    pid_t thread = gettid();
    park_once(arg);
    expect(gettid() == thread, "a fiber was on another thread after weft_park");
}

static void hold_worker(void *arg)
{
    (void)arg;
    block_until(&arrived, 1, "the fibers of worker 0 get their turns");
}

/* Fibers that have run on worker 0 are ready there, while it is busy and worker 1 is idle.
 * Expected: They wait for worker 0. */
FIBER_TEST(idle_worker_takes_no_fiber_that_has_run, 2)
{
    weft_fiber *holder = spawn_elsewhere(hold_worker, NULL), *parked = spawn(park_and_stay, NULL);
    weft_fiber *a = spawn(yield_and_stay, NULL), *b = spawn(yield_and_stay, NULL);
    weft_yield();
    arrived = 1;
    yield_and_stay(parked);
    join_all((weft_fiber *[]){holder, parked, a, b}, 4);
}

static int ball; /* not atomic: a wake must make it visible */
static weft_fiber *first;

static void return_the_ball(void *arg)
{
    pid_t thread = gettid();
    for (park_once(arg); ball >= 0; park_once(arg)) {
        expect(gettid() == thread, "a fiber was on another thread after weft_park");
        ball++;
        weft_wake(first);
    }
}

/* Two fibers on different workers wake each other and park, thousands of times.
 * Expected: Each wake ends exactly one park. */
FIBER_TEST(park_and_wake_work_between_workers, 2)
{
    first = weft_self();
    weft_fiber *other = spawn_elsewhere(return_the_ball, NULL);
    for (int i = 0; more_rounds(i, 5000); i++) {
        weft_wake(other);
        park_once(NULL);
        expect_equal("parks of the other fiber that have ended", ball, i + 1);
    }
    ball = -1;
    weft_wake(other);
    join(other);
}

static volatile long guarded; /* by the mutex */
static atomic_long additions;

static void add_under_mutex(void *arg)
{
    (void)arg;
    for (int i = 0; more_rounds(i, 5000); i++) {
        weft_mutex_lock(mutex);
        long before = guarded;
        if (i % 64 == 0)
            weft_yield();
        additions++;
        guarded = before + 1;
        weft_mutex_unlock(mutex);
    }
}

/* Fibers on four workers add to one counter under a mutex.
 * Expected: No addition is lost, and no fiber waits for ever. */
FIBER_TEST(mutex_works_between_workers, WORKERS)
{
    mutex = new_mutex();
    on_every_worker(add_under_mutex);
    expect_equal("the counter", guarded, additions);
    weft_mutex_destroy(mutex);
}

static atomic_long sum_sent, sum_received;
static atomic_int senders_done;

static void send_or_receive(void *arg)
{
    int number = AS_NUMBER(arg), value, latest[2] = {-1, -1};
    if (number < 2) {
        for (int i = 0; more_rounds(i, 5000); i++) {
            send_number(channel, 2 * i + number);
            sum_sent += 2 * i + number;
        }
        if (++senders_done == 2)
            weft_channel_close(channel);
        return;
    }
    while (weft_channel_receive(channel, &value) == 0) {
        expect(value > latest[value & 1], "one sender's value %d came after its value %d", value,
               latest[value & 1]);
        latest[value & 1] = value;
        sum_received += value;
    }
}

/* Two senders and two receivers, each on its own worker, share a small channel.
 * Expected: Each value arrives once and in order, and the close ends both receivers. */
FIBER_TEST(channel_works_between_workers, WORKERS)
{
    channel = new_channel(2);
    on_every_worker(send_or_receive);
    expect_equal("the sum of the values received", sum_received, sum_sent);
    weft_channel_destroy(channel);
}

static atomic_int spawned, ran;

static void count_run(void *done)
{
    ran++;
    if (done)
        *(bool *)done = true;
}

static void spawn_join_and_detach(void *arg)
{
    (void)arg;
    for (int i = 0; more_rounds(i, scaled(500)); i++) {
        bool done = false;
        weft_fiber *joined = spawn(count_run, &done);
        expect_result(weft_detach(spawn(count_run, NULL)), 0);
        spawned += 2;
        join(joined);
        expect(done, "weft_join returned before the fiber had ended");
    }
}

static void spawn_everywhere(void)
{
    on_every_worker(spawn_join_and_detach);
}

/* Fibers on four workers spawn, join and detach thousands of short fibers.
 * Expected: Each runs exactly once. */
TEST(fibers_come_and_go_on_every_worker)
{
    run_on_fibers(WORKERS, spawn_everywhere);
    expect_equal("how often the fibers ran", ran, spawned);
}

static void *wake_later(void *fiber)
{
    block_thread(10);
    arrived = 1;
    weft_wake(fiber);
    return NULL;
}

static void park_until_thread_wakes(void)
{
    arrived = 0;
    pthread_t thread = start_thread(wake_later, weft_self());
    park_once(NULL);
    expect(arrived, "weft_park returned before the weft_wake");
    pthread_join(thread, NULL);
}

/* The only fiber parks, and later a thread that is no worker wakes it.
 * Expected: The run goes on meanwhile, and the park ends: with one worker or with three. */
TEST(other_thread_can_wake_a_fiber)
{
    run_on_fibers(1, park_until_thread_wakes);
    run_on_fibers(3, park_until_thread_wakes);
}

static void run_with_three_workers(void)
{
    expect_result(weft_run(3, do_nothing, NULL), 0);
}

/* weft_run is called with three workers, again and again.
 * Expected: Each run ends, and the process does not grow. */
TEST(workers_leave_nothing_behind)
{
    expect_no_leak("a weft_run with three workers", run_with_three_workers, 30);
}

/* weft_run is asked for 64 workers when there is memory for only a few threads.
 * Expected: It fails with EAGAIN or ENOMEM before the first fiber runs, and works afterwards. */
TEST(run_reports_that_it_cannot_start_its_threads)
{
    pthread_attr_t large;
    pthread_attr_init(&large);
    pthread_attr_setstacksize(&large, 8 << 20);
    pthread_setattr_default_np(&large);

    atomic_int started = false;
    limit_memory(40 << 20);
    int result = weft_run(64, set_flag, &started);
    restore_memory();
    if (result == 0) { /* a runtime may give its threads small stacks */
        expect(started, "weft_run returned 0, but the first fiber did not run");
    } else {
        expect(errno == EAGAIN || errno == ENOMEM, "weft_run failed with %s", error_name(errno));
        expect(!started, "weft_run failed, but the first fiber ran");
    }
    expect_result(weft_worker_count(), 0);
    started = false;
    run_with_three_workers();
    expect(!started, "the first fiber of the run that failed ran in the next run");
}

/* examples/spread_out.c is run.
 * Expected: All eight of its fibers run. */
TEST(example_spread_out_works)
{
    assert_contains(run_example("stage2/spread_out"), "fiber 7 ran on worker ");
}
