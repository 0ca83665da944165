#include "twin.h"

#include <pthread.h>

static void (*twin_body)(void);

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void prove_hooks_then_run(void)
{
    bool other_ran = false;
    weft_fiber *other = spawn(set_flag, &other_ran);
    usleep(1);
    ck_assert_msg(other_ran, "usleep did not park: the hooks are not in force");
    join(other);
    twin_body();
}

void run_twin(bool on_fibers, void (*body)(void))
{
    signal(SIGPIPE, SIG_IGN);
    twin_body = body;
    if (on_fibers)
        run_on_fibers(1, prove_hooks_then_run);
    else
        body();
}

struct task {
    void (*fn)(int);
    int fd;
    weft_fiber *fiber;
    pthread_t thread;
};

static void run_task(void *arg)
{
    const struct task *task = arg;
    usleep(PAUSE_MS * 1000);
    task->fn(task->fd);
}

static void *run_thread(void *task)
{
    /* On fibers, only the first is interrupted. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    run_task(task);
    return NULL;
}

struct task *later(void (*fn)(int), int fd)
{
    struct task *task = calloc(1, sizeof *task);
    ck_assert_ptr_nonnull(task);
    task->fn = fn;
    task->fd = fd;
    if (weft_self())
        task->fiber = spawn(run_task, task);
    else
        ck_assert_int_eq(pthread_create(&task->thread, NULL, run_thread, task), 0);
    return task;
}

void finish(struct task *task)
{
    if (task->fiber)
        join(task->fiber);
    else
        pthread_join(task->thread, NULL);
    free(task);
}

void write_x(int fd)
{
    ck_assert_int_eq(write(fd, "x", 1), 1);
}

void close_fd(int fd)
{
    assert_ok(close(fd));
}

void reset_connection(int fd)
{
    assert_ok(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    close_fd(fd);
}

void drain_pattern(int fd)
{
    char piece[16384];
    for (size_t done = 0; done < BIG;) {
        ssize_t got = read(fd, piece, BIG - done < sizeof piece ? BIG - done : sizeof piece);
        ck_assert_int_gt(got, 0);
        ck_assert_msg(memcmp(piece, pattern() + done, got) == 0, "wrong bytes after %zu", done);
        done += got;
    }
}

static char pattern_bytes[BIG];

__attribute__((constructor)) static void fill_pattern(void)
{
    unsigned seed = 4;
    for (int i = 0; i < BIG; i++)
        pattern_bytes[i] = (char)test_random(&seed, 256);
}

char *pattern(void)
{
    return pattern_bytes;
}

void narrow_pair(int ends[2])
{
    tcp_pair(ends);
    int size = 64 << 10;
    assert_ok(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof size));
    size *= 2;
    assert_ok(setsockopt(ends[1], SOL_SOCKET, SO_RCVBUF, &size, sizeof size));
}

void set_timeout(int fd, int option, int ms)
{
    struct timeval timeout = {ms / 1000, ms % 1000 * 1000L};
    assert_ok(setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout));
}

bool has_nonblock(int fd)
{
    return fcntl(fd, F_GETFL) & O_NONBLOCK;
}

struct sockaddr_in address_of(int fd)
{
    struct sockaddr_in address = {0};
    assert_ok(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    return address;
}

struct timespec in_ms(clockid_t clock, int ms)
{
    struct timespec now;
    clock_gettime(clock, &now);
    long nanoseconds = now.tv_nsec + ms * WEFT_MS;
    return (struct timespec){now.tv_sec + nanoseconds / WEFT_SECOND, nanoseconds % WEFT_SECOND};
}

int udp_socket(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    assert_ok(bind(fd, (struct sockaddr *)&address, sizeof address));
    return fd;
}

atomic_int signals_seen;
static void (*_Atomic also_in_handler)(void);

static void count_signal(int number)
{
    (void)number;
    int saved = errno;
    signals_seen++;
    if (also_in_handler)
        also_in_handler();
    errno = saved;
}

timer_t signal_every(int number, weft_time period)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    timer_t timer;
    assert_ok(timer_create(CLOCK_MONOTONIC, &event, &timer));
    assert_ok(timer_settime(timer, 0, &(struct itimerspec){{0, period}, {0, period}}, NULL));
    return timer;
}

void signal_often(int flags, void (*also)(void))
{
    also_in_handler = also;
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = flags};
    assert_ok(sigaction(SIGUSR1, &action, NULL));
    signal_every(SIGUSR1, PAUSE_MS * WEFT_MS);
}
