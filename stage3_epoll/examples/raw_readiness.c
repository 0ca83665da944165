/* Three epolls watch one socket, each in another mode. After each action, all three are asked.
 *
 *     raw_readiness ACTION...
 *
 *     send     the peer sends two bytes        rearm    register with the one-shot epoll again
 *     read     we read one byte                close    the peer closes its end
 *     nothing  only ask again
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LEVEL, EDGE, ONE_SHOT, MODES };

static const unsigned mode_flags[MODES] = {0, EPOLLET, EPOLLONESHOT};
static int epolls[MODES], ours, peer;

static void watch(int mode, int operation)
{
    struct epoll_event event = {EPOLLIN | mode_flags[mode], {.fd = ours}};
    if (epoll_ctl(epolls[mode], operation, ours, &event) < 0)
        err(1, "epoll_ctl");
}

static const char *ask(int mode)
{
    struct epoll_event event;
    if (epoll_wait(epolls[mode], &event, 1, 0) < 1) /* a timeout of 0 never sleeps */
        return "-";
    return event.events & EPOLLHUP ? "hang-up" : "event";
}

/* Returns -1 if the action's system call failed. */
static long act(const char *action)
{
    char byte;
    if (strcmp(action, "send") == 0)
        return write(peer, "ab", 2);
    if (strcmp(action, "read") == 0)
        return read(ours, &byte, 1);
    if (strcmp(action, "close") == 0)
        return close(peer);
    if (strcmp(action, "rearm") == 0)
        watch(ONE_SHOT, EPOLL_CTL_MOD);
    else if (strcmp(action, "nothing") != 0)
        errx(2, "%s is no action: use send, read, rearm, close or nothing", action);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: raw_readiness send|read|rearm|close|nothing...");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        err(1, "socketpair");
    ours = ends[0];
    peer = ends[1];
    for (int mode = 0; mode < MODES; mode++) {
        epolls[mode] = epoll_create1(0);
        watch(mode, EPOLL_CTL_ADD);
    }

    puts("action   result  unread  level    edge     one-shot");
    for (int i = 1; i < argc; i++) {
        const char *result = act(argv[i]) < 0 ? strerrorname_np(errno) : "ok";
        int unread = 0;
        ioctl(ours, FIONREAD, &unread);
        printf("%-8s %-7s %-7d %-8s %-8s %s\n", argv[i], result, unread, ask(LEVEL), ask(EDGE),
               ask(ONE_SHOT));
    }
    return 0;
}
