/* select, as a poll of the descriptors in its three sets. */
#include "hook.h"

#include <stdio.h>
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
    return size < limit ? (int)size : limit;
}

/* Not FD_ISSET and FD_SET: a program may have made its sets larger than fd_set. */
static unsigned long *word_of(fd_set *set, int fd)
{
    return (unsigned long *)set + fd / NFDBITS;
}

static unsigned long bit_of(int fd)
{
    return 1UL << fd % NFDBITS;
}

static nfds_t fill_entries(struct pollfd *entries, int limit, fd_set *sets[SETS])
{
    nfds_t count = 0;
    for (int fd = 0; fd < limit; fd++) {
        entries[count] = (struct pollfd){fd, 0, 0};
        for (int set = 0; set < SETS; set++)
            if (sets[set] && *word_of(sets[set], fd) & bit_of(fd))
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
static long count_ready(struct pollfd *entries, nfds_t count)
{
    long total = 0;
    for (struct pollfd *entry = entries; entry < entries + count; entry++) {
        if (entry->revents & POLLNVAL)
            return -EBADF;
        int ready = is_ready(entry, 0) + is_ready(entry, 1) + is_ready(entry, 2);
        if (entry->revents && !ready)
            entry->fd = -1;
        total += ready;
    }
    return total;
}

static void fill_sets(fd_set *sets[SETS], int limit, const struct pollfd *entries, nfds_t count)
{
    for (int set = 0; set < SETS; set++) {
        if (!sets[set])
            continue;
        for (int fd = 0; fd < limit; fd += NFDBITS)
            *word_of(sets[set], fd) = 0;
        for (nfds_t i = 0; i < count; i++)
            if (is_ready(&entries[i], set))
                *word_of(sets[set], entries[i].fd) |= bit_of(entries[i].fd);
    }
}

static int select_until(struct call *call, int limit, fd_set *sets[SETS], weft_time until)
{
    limit = within_table(limit);
    struct pollfd *entries = calloc(limit + 1UL, sizeof *entries);
    if (!entries)
        return call_end(call, -ENOMEM);
    nfds_t count = fill_entries(entries, limit, sets);
    long ready;
    do
        ready = poll_until(call, entries, count, until);
    while (ready > 0 && (ready = count_ready(entries, count)) == 0);
    if (ready >= 0)
        fill_sets(sets, limit, entries, count);
    free(entries);
    return call_end(call, ready);
}

HOOK(int, select, int limit, fd_set *reads, fd_set *writes, fd_set *exceptions,
     struct timeval *timeout)
{
    struct call call;
    bool invalid = limit < 0 || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0));
    if (invalid || !call_begin(&call))
        return REAL(select)(limit, reads, writes, exceptions, timeout);

    weft_time until = timeout ? weft_after(from_timeval(timeout)) : WEFT_FOREVER;
    int ready = select_until(&call, limit, (fd_set *[]){reads, writes, exceptions}, until);
    if (timeout) { /* Linux writes back the time that is left */
        struct timespec left = to_timespec(time_left(until));
        *timeout = (struct timeval){left.tv_sec, left.tv_nsec / WEFT_US};
    }
    return ready;
}

HOOK(int, pselect, int limit, fd_set *reads, fd_set *writes, fd_set *exceptions,
     const struct timespec *timeout, const sigset_t *mask)
{
    struct call call;
    if (limit < 0 || !is_valid_timeout(timeout) || !call_begin(&call))
        return REAL(pselect)(limit, reads, writes, exceptions, timeout, mask);
    call.mask = mask;
    return select_until(&call, limit, (fd_set *[]){reads, writes, exceptions},
                        after_timeout(timeout));
}
