/* The load of the overload curves. Calls start at a fixed rate, however slow the answers are, and
 * each has a deadline of 300 ms. The server is a child process with one worker. */
#pragma once

#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/address.h>
#include <weft/deadline.h>
#include <weft/group.h>

#define DEADLINE (300 * WEFT_MS)
#define WARM_UP (500 * WEFT_MS) /* until the queues have filled */
#define MEASURED WEFT_SECOND

struct experiment {
    double capacity, times;              /* calls a second, and how many times that to offer */
    int (*serve)(weft_address *bound);   /* starts the server; 0 or -1 */
    int (*connect)(const char *address); /* makes the client; 0 or -1 */
    bool (*call)(void);                  /* whether it succeeded */
    void (*disconnect)(void);

    int pipe_ends[2]; /* carry the server's address */
    weft_time measure_from;
    int useful;
};

static inline void compute_for(weft_time duration)
{
    for (weft_time end = weft_after(duration); weft_now() < end;)
        continue;
}

static inline void run_server(void *arg)
{
    const struct experiment *experiment = arg;
    weft_address bound;
    if (experiment->serve(&bound) < 0 ||
        dprintf(experiment->pipe_ends[1], "127.0.0.1:%d", weft_address_port(&bound)) < 0)
        err(1, "cannot serve");
    weft_sleep(30 * WEFT_SECOND); /* the parent kills this process long before */
    exit(1);
}

static inline bool call_in_time(const struct experiment *experiment)
{
    weft_scope scope = weft_timeout(DEADLINE);
    bool succeeded = experiment->call();
    weft_scope_end(scope);
    return succeeded;
}

static inline void call_and_count(void *arg)
{
    struct experiment *experiment = arg;
    if (call_in_time(experiment) && weft_now() >= experiment->measure_from &&
        weft_now() < experiment->measure_from + MEASURED)
        experiment->useful++;
}

static inline void run_load(void *arg)
{
    struct experiment *experiment = arg;
    char address[64] = "";
    weft_group *callers = weft_group_open();
    if (!callers || read(experiment->pipe_ends[0], address, sizeof address - 1) <= 0 ||
        experiment->connect(address) < 0)
        errx(1, "cannot reach the server");

    double offered = experiment->times * experiment->capacity;
    weft_time start = weft_now(), end = start + WARM_UP + MEASURED;
    experiment->measure_from = start + WARM_UP;
    weft_time longest_pause = 0;
    for (int started = 0; weft_now() < end;) {
        weft_time now = weft_now();
        for (; started < offered * (double)(now - start) / WEFT_SECOND; started++)
            if (weft_group_spawn(callers, call_and_count, experiment, NULL) < 0)
                err(1, "cannot start a caller");
        weft_sleep(WEFT_MS);
        longest_pause = MAX(longest_pause, weft_now() - now);
    }
    /* Callers that wait this long for the CPU time out whatever the server does. */
    if (longest_pause > DEADLINE / 3)
        warnx("the callers stood still for %.0f ms, so this result does not measure the server",
              (double)longest_pause / WEFT_MS);
    while (!call_in_time(experiment) && weft_now() < end + 10 * WEFT_SECOND)
        continue;
    printf("%.0f %.0f\n",
           100 * experiment->useful / (experiment->capacity * MEASURED / WEFT_SECOND),
           (double)(weft_now() - end) / WEFT_MS);
    weft_group_close(callers);
    experiment->disconnect();
}

/* Linux likes to put two processes that wake each other on one core. The callers would then take a
 * third of the server's capacity. */
static inline void stay_on_core(int core)
{
    cpu_set_t set = {0};
    CPU_SET(core, &set);
    if (sched_setaffinity(0, sizeof set, &set) < 0)
        err(1, "cannot run on core %d", core);
}

/* Prints the calls that succeeded as a percentage of the server's capacity, and the milliseconds
 * from the end of the load until a new call has succeeded. Returns an exit status. */
static inline int run_experiment(struct experiment *experiment)
{
    pid_t server = pipe(experiment->pipe_ends) == 0 ? fork() : -1;
    stay_on_core(server == 0 ? 0 : 1);
    if (server == 0)
        _exit(weft_run(1, run_server, experiment) < 0);
    if (server < 0 || close(experiment->pipe_ends[1]) < 0)
        err(1, "cannot start the server");
    int result = weft_run(1, run_load, experiment);
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    return result < 0;
}
