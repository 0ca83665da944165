#include "twin.h"

#include <limits.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <termios.h>

ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room);
ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags,
                       struct sockaddr *from, socklen_t *from_size);

static void assert_read_waits(int from, int to)
{
    char text[4];
    struct task *writer = later(write_x, to);
    errno = EDOM;
    ssize_t got = read(from, text, sizeof text);
    int error = errno;
    ck_assert_int_eq(got, 1);
    ck_assert_int_eq(error, EDOM);
    ck_assert_int_eq(text[0], 'x');
    ck_assert(!has_nonblock(from));
    finish(writer);
}

TWIN_TEST(every_read_call_waits)
{
    int ends[2];
    char text[4];
    struct iovec part = {text, sizeof text};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    tcp_pair(ends);
    assert_read_waits(ends[0], ends[1]);
    for (int call = 0; call < 7; call++) {
        struct task *writer = later(write_x, ends[1]);
        ssize_t got = call == 0   ? readv(ends[0], &part, 1)
                      : call == 1 ? recv(ends[0], text, 4, 0)
                      : call == 2 ? recvfrom(ends[0], text, 4, 0, NULL, NULL)
                      : call == 3 ? recvmsg(ends[0], &message, 0)
                      : call == 4 ? __read_chk(ends[0], text, 4, 4)
                      : call == 5 ? __recv_chk(ends[0], text, 4, 4, 0)
                                  : __recvfrom_chk(ends[0], text, 4, 4, 0, NULL, NULL);
        ck_assert_msg(got == 1, "call %d gave %zd", call, got);
        finish(writer);
    }
}

static void read_past_the_buffer(void)
{
    char text[4];
    volatile size_t too_many = 5; /* or the compiler reports the overflow */
    ck_assert_int_eq(__read_chk(-1, text, too_many, sizeof text), -1);
}

static void receive_past_the_buffer(void)
{
    char text[4];
    __recvfrom_chk(-1, text, 5, sizeof text, 0, NULL, NULL);
}

TEST(fortified_recvfrom_still_checks_its_buffer)
{
    assert_fiber_panics(receive_past_the_buffer, "buffer overflow");
}

TEST(fortified_read_still_checks_its_buffer)
{
    assert_fiber_panics(read_past_the_buffer, "buffer overflow");
}

TWIN_TEST(read_waits_on_pipes_fifos_and_terminals)
{
    int ends[2];
    assert_ok(pipe(ends));
    assert_read_waits(ends[0], ends[1]);

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/fifo", test_dir());
    assert_ok(mkfifo(path, 0600));
    int fifo = open(path, O_RDWR);
    assert_read_waits(fifo, fifo);

    int master = posix_openpt(O_RDWR | O_NOCTTY);
    assert_ok(unlockpt(master));
    assert_read_waits(master, open(ptsname(master), O_RDWR | O_NOCTTY));
}

static void post_event(int fd)
{
    ck_assert_int_eq(write(fd, (uint64_t[]){7, 8}, 8), 8);
}

TWIN_TEST(read_waits_on_an_eventfd)
{
    int fd = eventfd(0, 0);
    uint64_t value;
    struct task *poster = later(post_event, fd);
    ck_assert_int_eq(read(fd, &value, sizeof value), 8);
    ck_assert_int_eq(value, 7);
    assert_fails(read(fd, &value, 4), EINVAL);
    finish(poster);
    poster = later(post_event, fd);
    ck_assert_int_eq(eventfd_read(fd, &value), 0);
    ck_assert_int_eq(value, 7);
    finish(poster);
}

static void start_timer(int fd)
{
    assert_ok(timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL));
}

TWIN_TEST(read_waits_on_a_timerfd)
{
    int fd = timerfd_create(CLOCK_MONOTONIC, 0);
    uint64_t ticks;
    struct task *starter = later(start_timer, fd);
    ck_assert_int_eq(read(fd, &ticks, sizeof ticks), 8);
    ck_assert_int_eq(ticks, 1);
    finish(starter);
}

TWIN_TEST(files_are_read_whole)
{
    static char text[BIG];
    int fd = open(test_dir(), O_TMPFILE | O_RDWR, 0600);
    ck_assert_int_eq(write(fd, pattern(), BIG), BIG);
    fsync(fd);
    posix_fadvise(fd, 4096, 0, POSIX_FADV_DONTNEED);
    lseek(fd, 0, SEEK_SET);
    ck_assert_int_eq(read(fd, text, BIG), BIG);
    ck_assert(memcmp(text, pattern(), BIG) == 0);
    ck_assert_int_eq(read(open("/dev/zero", O_RDONLY), text, BIG), BIG);
    assert_fails(read(open(".", O_RDONLY), text, 1), EISDIR);
    assert_fails(recv(fd, text, 1, 0), ENOTSOCK);
}

TWIN_TEST(reads_that_must_not_wait)
{
    int ends[2];
    char byte;
    tcp_pair(ends);
    ck_assert_int_eq(read(ends[0], &byte, 0), 0);
    ck_assert_int_eq(readv(ends[0], &(struct iovec){&byte, 0}, 1), 0);
    assert_fails(read(-1, &byte, 1), EBADF);
    assert_fails(recv(ends[0], &byte, 1, MSG_DONTWAIT), EAGAIN);
    assert_fails(recv(ends[0], &byte, 1, MSG_ERRQUEUE), EAGAIN);
    assert_fails(recv(ends[0], &byte, 1, MSG_OOB), EINVAL);

    /* The flag belongs to the file, so a copy can change it. */
    int copy = dup(ends[0]);
    assert_ok(ioctl(copy, FIONBIO, &(int){1}));
    assert_fails(read(ends[0], &byte, 1), EAGAIN);
    assert_ok(fcntl(copy, F_SETFL, 0));
    assert_read_waits(ends[0], ends[1]);
}

TWIN_TEST(receive_timeout_gives_eagain_or_the_part)
{
    int ends[2];
    char text[4];
    tcp_pair(ends);
    set_timeout(ends[0], SO_RCVTIMEO, 30);
    weft_time began = weft_now();
    assert_fails(read(ends[0], text, 1), EAGAIN);
    assert_took(began, 15); /* the kernel counts in ticks */
    write_x(ends[1]);
    ck_assert_int_eq(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1), 1);
    ck_assert_int_eq(recv(ends[0], text, 4, MSG_WAITALL | MSG_PEEK), 1);
    ck_assert_int_eq(recv(ends[0], text, 4, MSG_WAITALL), 1);
}

static void write_letters(int fd)
{
    for (const char *letter = "abcde"; *letter; letter++) {
        ck_assert_int_eq(write(fd, letter, 1), 1);
        usleep(2000);
    }
}

TWIN_TEST(waitall_fills_every_part)
{
    int ends[2];
    char text[6] = "";
    struct iovec parts[] = {{text, 2}, {NULL, 0}, {text + 2, 3}};
    tcp_pair(ends);
    struct task *writer = later(write_letters, ends[1]);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
    ck_assert_int_eq(recvmsg(ends[0], &message, MSG_WAITALL), 5);
    ck_assert_str_eq(text, "abcde");
    ck_assert_int_eq(parts[0].iov_len, 2);
    finish(writer);

    memset(text, 0, sizeof text);
    writer = later(write_letters, ends[1]);
    ck_assert_int_eq(recv(ends[0], text, 5, MSG_WAITALL | MSG_PEEK), 5);
    ck_assert_str_eq(text, "abcde");
    finish(writer);
    writer = later(close_fd, ends[1]);
    ck_assert_int_eq(recv(ends[0], text, 6, MSG_WAITALL), 5);
    finish(writer);
}

TWIN_TEST(waitall_keeps_an_error_for_the_next_call)
{
    int ends[2];
    char text[4];
    tcp_pair(ends);
    write_x(ends[1]);
    struct task *peer = later(reset_connection, ends[1]);
    ck_assert_int_eq(recv(ends[0], text, 4, MSG_WAITALL), 1);
    assert_fails(read(ends[0], text, 4), ECONNRESET);
    finish(peer);
}

static void send_three(int fd)
{
    for (int size = 1; size <= 3; size++) {
        ck_assert_int_eq(send(fd, "abc", size, 0), size);
        usleep(2000);
    }
}

TWIN_TEST(datagrams_keep_their_sender_and_bounds)
{
    int fd = udp_socket(), peer = udp_socket();
    struct sockaddr_in to = address_of(fd), from[2] = {0};
    assert_ok(connect(peer, (struct sockaddr *)&to, sizeof to));
    struct task *sender = later(send_three, peer);
    char text[4];
    socklen_t size = sizeof from;
    ck_assert_int_eq(recvfrom(fd, text, 4, MSG_WAITALL, (struct sockaddr *)from, &size), 1);
    ck_assert_int_eq(size, sizeof *from);
    ck_assert_int_eq(from->sin_port, address_of(peer).sin_port);
    struct msghdr message = {.msg_iov = &(struct iovec){text, 1}, .msg_iovlen = 1};
    ck_assert_int_eq(recvmsg(fd, &message, 0), 1);
    ck_assert_int_eq(message.msg_flags, MSG_TRUNC);
    finish(sender);
}

TWIN_TEST(recvmmsg_waits_for_all_or_for_one)
{
    int ends[2];
    char text[4];
    struct iovec part = {text, sizeof text};
    struct mmsghdr messages[3];
    for (int i = 0; i < 3; i++)
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}};
    assert_ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));

    struct task *sender = later(send_three, ends[1]);
    ck_assert_int_eq(recvmmsg(ends[0], messages, 3, 0, NULL), 3);
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(messages[i].msg_len, i + 1);
    finish(sender);

    sender = later(write_x, ends[1]);
    ck_assert_int_eq(recvmmsg(ends[0], messages, 3, MSG_WAITFORONE, NULL), 1);
    finish(sender);

    /* Its timeout does not end the wait for the first message. */
    sender = later(write_x, ends[1]);
    ck_assert_int_eq(recvmmsg(ends[0], messages, 3, 0, &(struct timespec){0, 1}), 1);
    finish(sender);
}

TWIN_TEST(readv_fills_every_part_from_a_file_that_is_partly_cached)
{
    static char buffer[BIG];
    int file = open(test_dir(), O_TMPFILE | O_RDWR, 0600);
    for (int done = 0; done < BIG; done += 4096) /* small writes, so that the pages are small too */
        ck_assert_int_eq(pwrite(file, pattern() + done, 4096, done), 4096);
    fsync(file);
    posix_fadvise(file, BIG / 4, 0, POSIX_FADV_DONTNEED);
    ck_assert_int_eq(read(file, buffer, 1), 1);
    struct iovec parts[] = {{buffer + 1, BIG / 2 - 1}, {buffer + BIG / 2, BIG / 2}};
    ck_assert_int_eq(readv(file, parts, 2), BIG - 1);
    ck_assert_mem_eq(buffer, pattern(), BIG);
}
