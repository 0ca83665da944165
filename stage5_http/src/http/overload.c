#include "overload.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <time.h>

#define LATE (20 * WEFT_MS)    /* the kernel counts a wait in ticks of up to 10 ms */
#define BEHIND (200 * WEFT_MS) /* a worker that catches up sooner has only had a burst */
#define SHED_FOR WEFT_SECOND

/* How long a client waited before it gave up, or 0. Its FIN was the last acknowledgement to arrive.
 * If that came right after the request, the client has only ended its sending. */
static weft_time patience_of(const struct tcp_info *info)
{
    weft_time waited = info->tcpi_last_data_recv * WEFT_MS;
    if (info->tcpi_state == TCP_CLOSE_WAIT)
        waited -= info->tcpi_last_ack_recv * WEFT_MS;
    return info->tcpi_state != TCP_ESTABLISHED && waited >= 2 * LATE ? waited : 0;
}

/* The time of the kernel's last tick, which costs a fifth of the exact time. */
static weft_time last_tick(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

bool overload_sheds(struct overload *overload, weft_io io)
{
    /* Looking is a system call, so until shedding begins we look at one request in each tick. */
    weft_time now = last_tick();
    bool shedding = now < overload->shed_until;
    struct tcp_info info;
    if ((now == overload->last_look && !shedding) ||
        getsockopt(weft_io_fd(io), IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) < 0)
        return false;
    overload->last_look = now;

    weft_time waited = info.tcpi_last_data_recv * WEFT_MS;
    if (waited < LATE) {
        overload->late_since = 0;
        return overload->draining = false;
    }
    if (!overload->late_since)
        overload->late_since = now;

    /* Shedding stops by itself. If the overload is still there, it begins again with no delay. */
    bool behind = now - overload->late_since >= BEHIND || now < overload->shed_until + SHED_FOR;
    weft_time patience = patience_of(&info);
    if (behind && patience) {
        if (!shedding || patience / 2 < overload->max_wait)
            overload->max_wait = patience / 2;
        overload->shed_until = now + SHED_FOR;
        return overload->draining = true;
    }
    return overload->draining = shedding && (overload->draining || waited > overload->max_wait);
}
