#include "lab_client.h"

#include <dirent.h>
#include <weft/address.h>

static char taken[8192];

const char *lab_address(void)
{
    static char text[WEFT_ADDRESS_TEXT_MAX];
    snprintf(text, sizeof text, "unix:%s/socket", test_dir());
    return text;
}

int lab_dial(const char *text)
{
    weft_address address;
    ck_assert_int_eq(weft_address_parse(&address, lab_address()), 0);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(fd, &address.any, address.size) < 0) {
        close(fd);
        return -1;
    }
    lab_send(fd, text);
    return fd;
}

void lab_send(int fd, const char *text)
{
    send(fd, text, strlen(text), MSG_NOSIGNAL);
}

/* Returns whether the server closed within `patience`. */
static bool take_for(int fd, weft_time patience)
{
    weft_scope scope = weft_timeout(patience);
    size_t size = 0;
    ssize_t got;
    while ((got = read(fd, taken + size, sizeof taken - 1 - size)) > 0)
        size += got;
    weft_scope_end(scope);
    taken[size] = '\0';
    return got == 0 || errno == ECONNRESET;
}

const char *lab_take(int fd)
{
    take_for(fd, WEFT_US); /* the clock moves only when the server has done all that it can */
    return taken;
}

const char *lab_take_all(int fd)
{
    ck_assert_msg(take_for(fd, 3600 * WEFT_SECOND),
                  "the server should have closed the connection, but it is open an hour later");
    close(fd);
    return taken;
}

int lab_open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}
