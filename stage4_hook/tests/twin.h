/* Tests that run twice, with the same expectations: on threads, where the kernel gives the right
 * answer, and on the fibers of one worker, where a call that blocks the worker hangs the test. */
#pragma once

#include <fcntl.h>
#include <fibers.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <time.h>
#include <weft/deadline.h>

#define TWIN_TEST(name)                                                                            \
    static void twin_##name(void);                                                                 \
    TEST(name##_on_threads)                                                                        \
    {                                                                                              \
        run_twin(false, twin_##name);                                                              \
    }                                                                                              \
    TEST(name##_on_fibers)                                                                         \
    {                                                                                              \
        run_twin(true, twin_##name);                                                               \
    }                                                                                              \
    static void twin_##name(void)

/* Runs `body` with SIGPIPE ignored. On fibers, it first proves that the hooks are in force. */
void run_twin(bool on_fibers, void (*body)(void));

enum {
    PAUSE_MS = 10, /* time for the test to start waiting; if it has not, it must still pass */
    BIG = 1 << 20, /* more than a pipe or a narrow_pair holds */
};

/* A thread or a fiber, as the caller is, that pauses and then calls fn(fd). */
struct task *later(void (*fn)(int fd), int fd);
void finish(struct task *task);

/* Things to do later. */
void write_x(int fd);
void close_fd(int fd);
void reset_connection(int fd);
void drain_pattern(int fd); /* reads BIG bytes, and asserts that they are pattern() */

char *pattern(void);           /* BIG bytes in which a lost or repeated piece shows */
void narrow_pair(int ends[2]); /* TCP, with small buffers */
void set_timeout(int fd, int option, int ms);
bool has_nonblock(int fd);
struct sockaddr_in address_of(int fd);
struct timespec in_ms(clockid_t clock, int ms); /* the moment `ms` from now */
int udp_socket(void);                           /* bound on loopback */

/* Sends the process SIGUSR1 every PAUSE_MS, to a handler that counts it and then calls `also`. */
void signal_often(int flags, void (*also)(void));
extern atomic_int signals_seen;

/* Starts a timer that sends the process a signal again and again. `period` is under a second. */
timer_t signal_every(int number, weft_time period);

#define assert_ok(call) ck_assert_msg((call) >= 0, "%s: %m", #call)
#define assert_took(began, ms) ck_assert_int_ge(weft_now() - (began), (ms)*WEFT_MS)
