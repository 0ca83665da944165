#include "twin.h"

#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

TWIN_TEST(every_write_call_sends_everything)
{
    struct iovec parts[] = {
        {pattern(), 7}, {NULL, 0}, {pattern() + 7, BIG - 8}, {pattern() + BIG - 1, 1}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT(parts)};
    int ends[2], file = open(test_dir(), O_TMPFILE | O_RDWR, 0600);
    ck_assert_int_eq(write(file, pattern(), BIG), BIG);
    narrow_pair(ends);
    for (int call = 0; call < 7; call++) {
        struct task *reader = later(drain_pattern, ends[1]);
        ssize_t sent = call == 0   ? write(ends[0], pattern(), BIG)
                       : call == 1 ? writev(ends[0], parts, COUNT(parts))
                       : call == 2 ? send(ends[0], pattern(), BIG, 0)
                       : call == 3 ? sendto(ends[0], pattern(), BIG, 0, NULL, 0)
                       : call == 4 ? sendmsg(ends[0], &message, 0)
                       : call == 5 ? sendfile(ends[0], file, &(off_t){0}, BIG + 1)
                                   : sendfile64(ends[0], file, &(off64_t){0}, BIG);
        ck_assert_msg(sent == BIG, "call %d gave %zd", call, sent);
        ck_assert(!has_nonblock(ends[0]));
        finish(reader);
    }
}

TWIN_TEST(pipe_takes_all_of_a_write)
{
    int ends[2];
    assert_ok(pipe(ends));
    struct task *reader = later(drain_pattern, ends[0]);
    ck_assert_int_eq(write(ends[1], pattern(), BIG), BIG);
    finish(reader);
    close(ends[0]);
    assert_fails(write(ends[1], "x", 1), EPIPE);
}

TWIN_TEST(sendmmsg_finishes_each_message)
{
    int ends[2];
    struct iovec halves[] = {{pattern(), BIG / 2}, {pattern() + BIG / 2, BIG / 2}};
    struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = &halves[0], .msg_iovlen = 1}},
                                 {.msg_hdr = {.msg_iov = &halves[1], .msg_iovlen = 1}}};
    narrow_pair(ends);
    struct task *reader = later(drain_pattern, ends[1]);
    ck_assert_int_eq(sendmmsg(ends[0], messages, 2, 0), 2);
    ck_assert_int_eq(messages[1].msg_len, BIG / 2);
    finish(reader);
}

TWIN_TEST(send_timeout_gives_the_part_then_eagain)
{
    int ends[2];
    socket_pair(ends);
    set_timeout(ends[0], SO_SNDTIMEO, 10);
    ssize_t sent = write(ends[0], pattern(), BIG);
    ck_assert(sent > 0 && sent < BIG);
    assert_fails(write(ends[0], pattern(), BIG), EAGAIN);
}

TWIN_TEST(nonblocking_write_gives_what_fits)
{
    int ends[2];
    socket_pair(ends);
    ssize_t sent = send(ends[0], pattern(), BIG, MSG_DONTWAIT);
    ck_assert(sent > 0 && sent < BIG);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    sent = write(ends[1], pattern(), BIG);
    ck_assert(sent > 0 && sent < BIG);
    ck_assert(has_nonblock(ends[1]));
}

static void reset_once_data_comes(int fd)
{
    poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1);
    reset_connection(fd);
}

TWIN_TEST(partial_write_keeps_an_error_for_the_next_call)
{
    int ends[2];
    narrow_pair(ends);
    signal(SIGPIPE, SIG_DFL);
    struct task *peer = later(reset_once_data_comes, ends[1]);
    ssize_t sent = write(ends[0], pattern(), BIG);
    ck_assert(sent > 0 && sent < BIG);
    assert_fails(write(ends[0], "x", 1), ECONNRESET);
    finish(peer);
}

union rights {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static void count_descriptors(int fd)
{
    static char text[BIG];
    int descriptors = 0;
    for (size_t done = 0; done < BIG;) {
        union rights rights;
        struct msghdr message = {.msg_iov = &(struct iovec){text + done, BIG - done},
                                 .msg_iovlen = 1,
                                 .msg_control = &rights,
                                 .msg_controllen = sizeof rights};
        ssize_t got = recvmsg(fd, &message, MSG_WAITALL);
        ck_assert_int_gt(got, 0);
        done += got;
        descriptors += message.msg_controllen > 0;
    }
    ck_assert_int_eq(descriptors, 1);
}

TWIN_TEST(ancillary_data_goes_once_and_arrives)
{
    int ends[2];
    socket_pair(ends);
    union rights rights = {.room = {0}};
    rights.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), &ends[0], sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){pattern(), BIG},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    struct task *reader = later(count_descriptors, ends[1]);
    ck_assert_int_eq(sendmsg(ends[0], &message, 0), BIG);
    finish(reader);
}

TWIN_TEST(empty_write_is_a_datagram_but_empty_writev_is_not)
{
    int ends[2];
    char byte;
    assert_ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    ck_assert_int_eq(write(ends[0], "", 0), 0);
    ck_assert_int_eq(writev(ends[0], &(struct iovec){&byte, 0}, 1), 0);
    ck_assert_int_eq(recv(ends[1], &byte, 1, 0), 0);
    assert_fails(recv(ends[1], &byte, 1, MSG_DONTWAIT), EAGAIN);
}

static void take_events(int fd)
{
    ck_assert_int_eq(read(fd, &(uint64_t){0}, 8), 8);
}

/* It has room for 1, so it polls as writable all along. */
TWIN_TEST(write_waits_for_room_in_an_eventfd)
{
    int fd = eventfd(2, 0);
    struct task *reader = later(take_events, fd);
    ck_assert_int_eq(write(fd, &(uint64_t){UINT64_MAX - 1}, 8), 8);
    finish(reader);
    reader = later(take_events, fd);
    ck_assert_int_eq(eventfd_write(fd, 1), 0);
    finish(reader);
}

static void accept_and_drain(int server)
{
    drain_pattern(accept(server, NULL, NULL));
}

TWIN_TEST(fast_open_connects_and_sends_everything)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *to = (struct sockaddr *)&address;
    int server = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(bind(server, to, sizeof address));
    address = address_of(server);
    ssize_t sent = sendto(fd, pattern(), BIG, MSG_FASTOPEN, to, sizeof address);
    if (sent < 0 && errno == EOPNOTSUPP)
        skip_test("net.ipv4.tcp_fastopen has turned Fast Open off");
    ck_assert_msg(sent < BIG && (sent > 0 || errno == ECONNREFUSED), "%zd: %m", sent);

    assert_ok(listen(server, 1));
    fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){64 << 10}, sizeof(int)));
    struct task *reader = later(accept_and_drain, server);
    ck_assert_int_eq(sendto(fd, pattern(), BIG, MSG_FASTOPEN, to, sizeof address), BIG);
    ck_assert(!has_nonblock(fd));
    finish(reader);
}
