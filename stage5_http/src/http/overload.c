#include "overload.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#define LOOK_EVERY (10 * WEFT_MS) /* looking is a system call */
#define LATE (20 * WEFT_MS)       /* the kernel counts a wait in ticks of up to 10 ms */
#define SHED_FOR WEFT_SECOND

/* One late request proves nothing: it may have waited behind another on its own connection. */
enum { BEHIND = 16 };

bool overload_sheds(struct overload *overload, weft_io io)
{
    weft_time now = weft_now();
    bool shedding = now < overload->shed_until;
    struct tcp_info info;
    if ((now < overload->next_look && !shedding) ||
        getsockopt(weft_io_fd(io), IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) < 0)
        return false;

    weft_time waited = info.tcpi_last_data_recv * WEFT_MS;
    if (waited < LATE) {
        overload->late_in_a_row = 0;
        overload->next_look = now + LOOK_EVERY;
        return false;
    }
    if (overload->late_in_a_row < BEHIND)
        overload->late_in_a_row++;

    bool gave_up = info.tcpi_state != TCP_ESTABLISHED && waited >= 4 * LATE;
    if (gave_up && (shedding || overload->late_in_a_row == BEHIND)) {
        if (!shedding || waited / 2 < overload->max_wait)
            overload->max_wait = waited / 2;
        overload->shed_until = now + SHED_FOR;
        return true;
    }
    return shedding && waited > overload->max_wait;
}
