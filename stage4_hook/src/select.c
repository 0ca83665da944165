/* select, as a poll of the descriptors in its three sets. */
#include "hook.h"

#include <stdlib.h>
#include <string.h>
#include <sys/select.h>

enum { SETS = 3 };

/* For the read, write and exception sets: the event to ask for, and those that select counts. */
static const short asked[SETS] = {POLLIN, POLLOUT, POLLPRI};
static const short counted[SETS] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};

/* Programs pass a limit far beyond their sets, as in select(getdtablesize(), ...). That works
 * only because the kernel stops at the size of the process's descriptor table. */
static int within_table(int limit)
{
    FILE *status = limit > FD_SETSIZE ? fopen("/proc/self/status", "re") : NULL;
    if (!status)
        return limit;
    long size = limit;
    for (char line[128]; fgets(line, sizeof line, status);)
        if (strncmp(line, "FDSize:", 7) == 0)
            size = strtol(line + 7, NULL, 10);
    fclose(status);
    return (int)MIN(size, limit);
}

/* A program may have made its sets larger than fd_set, so we treat each as an array of them. */
static nfds_t fill_entries(struct pollfd *entries, int limit, fd_set *sets[SETS])
{
    nfds_t count = 0;
    for (int fd = 0; fd < limit; fd++) {
        entries[count] = (struct pollfd){fd, 0, 0};
        for (int set = 0; set < SETS; set++)
            if (sets[set] && FD_ISSET(fd % FD_SETSIZE, &sets[set][fd / FD_SETSIZE]))
                entries[count].events |= asked[set];
        count += entries[count].events != 0;
    }
    return count;
}

static bool is_ready(const struct pollfd *entry, int set)
{
    return entry->events & asked[set] && entry->revents & counted[set];
}

/* Gives the result of select. poll reports a hang-up or an error that nobody asked for, and would
 * go on reporting it, so an entry with nothing else is dropped. */
static int count_ready(struct pollfd *entries, nfds_t count)
{
    int total = 0;
    for (struct pollfd *entry = entries; entry < entries + count; entry++) {
        if (entry->revents & POLLNVAL)
            return errno_result(EBADF);
        int ready = is_ready(entry, 0) + is_ready(entry, 1) + is_ready(entry, 2);
        if (entry->revents && !ready)
            entry->fd = -1;
        total += ready;
    }
    return total;
}

static int select_until(int limit, fd_set *sets[SETS], weft_time until, const sigset_t *mask)
{
    limit = within_table(limit);
    struct pollfd *entries = calloc(limit + 1UL, sizeof *entries);
    if (!entries)
        return -1;
    nfds_t count = fill_entries(entries, limit, sets);
    int ready;
    do
        ready = poll_until(entries, count, until, mask);
    while (ready > 0 && (ready = count_ready(entries, count)) == 0);

    for (int set = 0; set < SETS && ready >= 0; set++) {
        if (sets[set])
            memset(sets[set], 0, howmany((size_t)limit, NFDBITS) * sizeof(fd_mask));
        for (const struct pollfd *entry = entries; entry < entries + count; entry++)
            if (is_ready(entry, set))
                FD_SET(entry->fd % FD_SETSIZE, &sets[set][entry->fd / FD_SETSIZE]);
    }
    free(entries);
    return ready;
}

HOOK(int, select, int limit, fd_set *reads, fd_set *writes, fd_set *exceptions,
     struct timeval *timeout)
{
    if (limit < 0 || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)) || !can_park())
        return REAL(select)(limit, reads, writes, exceptions, timeout);
    weft_time until =
        weft_after(timeout ? from_parts(timeout->tv_sec, timeout->tv_usec, WEFT_US) : WEFT_FOREVER);
    int ready = select_until(limit, (fd_set *[]){reads, writes, exceptions}, until, NULL);
    if (timeout) { /* Linux writes back the time that is left */
        struct timespec left = to_timespec(time_left(until));
        TIMESPEC_TO_TIMEVAL(timeout, &left);
    }
    return ready;
}

HOOK(int, pselect, int limit, fd_set *reads, fd_set *writes, fd_set *exceptions,
     const struct timespec *timeout, const sigset_t *mask)
{
    if (limit < 0 || !is_valid_timeout(timeout) || !can_park())
        return REAL(pselect)(limit, reads, writes, exceptions, timeout, mask);
    return select_until(limit, (fd_set *[]){reads, writes, exceptions}, after_timeout(timeout),
                        mask);
}
