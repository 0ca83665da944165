/* Three frames are sent in pieces of three bytes, and arrive as they were meant. */
#include <err.h>
#include <stdio.h>
#include <weft/deadline.h>
#include <weft/framing.h>

static weft_io ends[2];

static void dribble(void *arg)
{
    (void)arg;
    static const char wire[] = "\0\3one\0\0\0\11and three";
    for (size_t at = 0; at < sizeof wire - 1; at += 3) {
        weft_write(ends[0], wire + at, 3);
        weft_sleep(WEFT_MS);
    }
    weft_close(ends[0]);
}

static void receive(void *arg)
{
    weft_framer *framer = weft_framer_create(NULL);
    weft_fiber *sender = framer ? weft_spawn(dribble, arg) : NULL;
    if (!sender)
        err(1, "cannot start");
    for (struct weft_frame frame; weft_framer_read(framer, ends[1], &frame) == 1;)
        printf("%zu bytes: \"%.*s\"\n", frame.size, (int)frame.size, (const char *)frame.data);
    weft_join(sender);
    weft_framer_destroy(framer);
    weft_close(ends[1]);
}

int main(void)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds) < 0 || (ends[0] = weft_io_adopt(fds[0])) < 0 ||
        (ends[1] = weft_io_adopt(fds[1])) < 0 || weft_run(1, receive, NULL) < 0)
        err(1, "cannot start");
    return 0;
}
