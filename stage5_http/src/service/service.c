/* Listening and signals for a server program. */
#include "service.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <weft/local.h>
#include <weft/signals.h>
#include <weft/socket.h>

/* Some tools, such as timeout, send their one signal twice. Two this close count as one. */
#define SAME_SIGNAL (50 * WEFT_MS)

static void (*_Atomic wake_fiber)(int); /* the handler that weft_signals_open installed */
static _Atomic weft_time first_signal;

/* The fiber that waits for signals cannot run while a handler keeps its worker busy. So the second
 * signal is acted on here, in the signal handler. */
static void on_stop_signal(int number)
{
    weft_time first = 0, now = weft_now();
    if (atomic_compare_exchange_strong(&first_signal, &first, now) || now - first <= SAME_SIGNAL)
        wake_fiber(number);
    else if (getpid() == 1) /* the kernel gives process 1 no default action */
        exit_on_signal(number);
    else if (signal(number, SIG_DFL) != SIG_ERR)
        raise(number);
}

static void close_signals(void *signals)
{
    weft_signals_close(signals);
}

/* The signals stay caught until this fiber ends, so that the shutdown is covered too. Their earlier
 * actions might ignore a second signal, or obey a repeat of the first. */
static weft_signals *catch_signals(bool also_hangup)
{
    static int key = -1;
    if (key < 0)
        key = weft_local_create(close_signals);
    weft_signals *signals = weft_signals_open((int[]){SIGINT, SIGTERM, SIGHUP}, 2 + also_hangup);
    struct sigaction action;
    if (!signals || sigaction(SIGTERM, NULL, &action) < 0 || weft_local_set(key, signals) < 0) {
        weft_signals_close(signals);
        return NULL;
    }
    first_signal = 0;
    wake_fiber = action.sa_handler;
    action.sa_handler = on_stop_signal;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    return signals;
}

static int listen_everywhere(const struct service *service)
{
    weft_address first = {0};
    size_t activated = weft_activated_sockets();
    for (size_t i = 0; i < (activated ? activated : service->address_count); i++) {
        weft_address bound;
        char text[WEFT_ADDRESS_TEXT_MAX];
        snprintf(text, sizeof text, "fd:%zu", 3 + i);
        const char *address = activated ? text : service->addresses[i];
        if (service->listen(service->arg, address, &bound) < 0) {
            warnx("cannot listen on %s: %s", address,
                  errno == ENXIO ? "no such host" : strerror(errno));
            return -1;
        }
        if (i == 0)
            first = bound;
        weft_address_format(&bound, text);
        if (service->scheme && bound.any.sa_family != AF_UNIX)
            printf("listening on %s://%s/\n", service->scheme, text);
        else
            printf("listening on %s\n", text);
    }
    if (service->print_more)
        service->print_more(&first);
    fflush(stdout);
    return 0;
}

int service_run(const struct service *service)
{
    weft_signals *signals = catch_signals(service->reload != NULL);
    if (!signals) {
        warn("cannot catch signals");
        return -1;
    }
    int result = listen_everywhere(service);
    if (result == 0) {
        while ((result = weft_signals_wait(signals)) == SIGHUP && service->reload)
            service->reload();
        if (result < 0)
            warn("cannot wait for a signal");
    }
    return result < 0 ? -1 : 0;
}
