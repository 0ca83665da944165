#include "handles.h"

static struct wire make_wire(void (*make_pair)(int ends[2]))
{
    int ends[2];
    make_pair(ends);
    weft_io io = weft_io_adopt(ends[0]);
    ck_assert_int_gt(io, 0);
    return (struct wire){io, ends[1]};
}

struct wire unix_wire(void)
{
    return make_wire(socket_pair);
}

struct wire tcp_wire(void)
{
    return make_wire(tcp_pair);
}

void send_text(int fd, const char *text)
{
    ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
}

void expect_text(weft_io io, const char *text)
{
    char got[64] = "";
    ck_assert_int_eq(weft_read(io, got, sizeof got - 1), strlen(text));
    ck_assert_str_eq(got, text);
}

size_t fill_socket(weft_io io)
{
    static const char zeros[4096];
    size_t total = 0;
    for (ssize_t sent; (sent = weft_sendto(io, zeros, sizeof zeros, MSG_DONTWAIT, NULL, 0)) > 0;)
        total += sent;
    ck_assert_int_eq(errno, EAGAIN);
    return total;
}

void drain_socket(int fd)
{
    char bytes[4096];
    while (recv(fd, bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
}
