/* One blocking program on one worker, without the hooks and then with them. 50 sleepers and 50
 * clients each wait for 10 ms: the waits first add up, and then overlap. */
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/clock.h>
#include <weft/fiber.h>
#include <weft/hooks.h>

enum { FIBERS = 100, WAIT_US = 10000 };

static struct sockaddr_in server = {.sin_family = AF_INET};
static int listener, waiting, most_waiting;
static bool hooks;

/* These two know nothing of fibers. */
static void sleeper(void)
{
    usleep(WAIT_US);
}

static void client(void)
{
    char answer;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&server, sizeof server) < 0 || read(fd, &answer, 1) != 1)
        err(1, "client");
    close(fd);
}

static void task(void *number)
{
    weft_set_hooks(hooks);
    if (++waiting > most_waiting)
        most_waiting = waiting;
    (intptr_t) number % 2 ? client() : sleeper();
    waiting--;
}

static void start_tasks(void *unused)
{
    (void)unused;
    for (intptr_t i = 0; i < FIBERS; i++)
        if (!weft_spawn_with(task, (void *)i, &(struct weft_fiber_options){.detached = true}))
            err(1, "weft_spawn");
}

/* The slow server stands for another machine, so it has threads of its own. */
static void *answer_slowly(void *unused)
{
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; close(fd)) {
        usleep(WAIT_US);
        send(fd, "!", 1, MSG_NOSIGNAL);
    }
    return unused;
}

int main(void)
{
    server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&server, sizeof server) < 0 ||
        listen(listener, FIBERS) < 0 ||
        getsockname(listener, (struct sockaddr *)&server, &(socklen_t){sizeof server}) < 0)
        err(1, "cannot listen");
    pthread_t threads[FIBERS / 2];
    for (int i = 0; i < FIBERS / 2; i++)
        if (pthread_create(&threads[i], NULL, answer_slowly, NULL) != 0)
            errx(1, "cannot start the server");

    for (int round = 0; round < 2; round++) {
        hooks = round == 1;
        weft_time began = weft_now();
        if (weft_run(1, start_tasks, NULL) < 0)
            err(1, "weft_run");
        printf("hooks %-4s %3d waiting at once, %4d ms\n", hooks ? "on:" : "off:", most_waiting,
               (int)((weft_now() - began) / WEFT_MS));
    }

    shutdown(listener, SHUT_RDWR);
    for (int i = 0; i < FIBERS / 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
