/* Workers, seen from inside. No fiber waits here, so a lab can run these before it has a wait. */
#include <scenario.h>
#include <weft/internal/worker.h>

enum { ROUNDS = 3 };

static void let_poster_go(struct message *message)
{
    (void)message;
    let_thread_go();
}

FIBER_TEST(idle_worker_reads_a_new_message, 2)
{
    struct message messages[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        messages[round].run = let_poster_go;
        worker_post(&runtime.workers[1], &messages[round]);
        wait_holding_thread();
    }
}

static atomic_int messages_run;

static void count_message(struct message *message)
{
    (void)message;
    messages_run++;
}

static void *post_one(void *message)
{
    worker_post(&runtime.workers[1], message);
    return NULL;
}

static void post_from_two_threads(void)
{
    static struct message messages[2] = {{.run = count_message}, {.run = count_message}};
    pthread_t thread = start_thread(post_one, &messages[0]);
    post_one(&messages[1]);
    pthread_join(thread, NULL);
}

TEST(two_posters_lose_no_message)
{
    run_on_fibers(2, post_from_two_threads);
    ck_assert_int_eq(messages_run, 2);
}

static pthread_barrier_t barrier;

static void meet(void *arg)
{
    (void)arg;
    pthread_barrier_wait(&barrier);
}

/* A sleep can end with no waker, as when the back end has an event. The worker may be picked as the
 * thief at that very moment, and must then still wake the next one. */
FIBER_TEST(thief_that_was_waking_anyway_wakes_the_next, 3)
{
    pthread_barrier_init(&barrier, NULL, 3);
    for (int round = 0; round < ROUNDS; round++) {
        hold_thread_until_all_wait();
        run_backend.wake(&runtime.workers[1]);
        let_others_run();
        weft_detach(spawn(meet, NULL));
        weft_detach(spawn(meet, NULL));
        meet(NULL);
    }
}

static void yield_and_look(void *arg)
{
    (void)arg;
    for (int round = 0; round < ROUNDS; round++) {
        weft_yield();
        let_others_run();
        ck_assert_msg(weft_fiber_state(weft_self()) == WEFT_FIBER_RUNNING,
                      "a fiber that runs is not in the state RUNNING");
    }
}

/* A thief may run the fiber as soon as it is in a shared queue. */
FIBER_TEST(old_worker_leaves_a_stolen_fiber_alone, 2)
{
    weft_detach(spawn_migratable(yield_and_look, NULL));
    yield_and_look(NULL);
}
