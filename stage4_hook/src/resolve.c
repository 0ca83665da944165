/* Name look-ups. glibc waits for a name server with calls of its own that no hook sees, so the real
 * function runs in the offload pool.
 *
 * Nothing can stop it there, yet a deadline must end the caller's wait. So a second fiber waits for
 * the pool, on a copy of the arguments, and whichever of the two is done last frees the copy. */
#include "hook.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <weft/offload.h>

struct lookup {
    atomic_int users;
    void (*run)(void *);
    int result, error;

    char *host, *service; /* given to getaddrinfo, or filled in by getnameinfo; may be NULL */
    struct addrinfo hints, *found;
    bool has_hints;

    struct sockaddr_storage address;
    socklen_t address_size, host_size, service_size;
    int flags;
};

static void let_go(struct lookup *lookup)
{
    if (--lookup->users > 0)
        return;
    if (lookup->found)
        freeaddrinfo(lookup->found);
    free(lookup->host);
    free(lookup->service);
    free(lookup);
}

static void wait_for_pool(void *arg)
{
    struct lookup *lookup = arg;
    if (weft_offload(lookup->run, lookup) < 0)
        lookup->result = EAI_SYSTEM;
    lookup->error = errno;
    let_go(lookup);
}

/* Returns the look-up's result, with errno set for EAI_SYSTEM. */
static int look_up(const struct call *call, struct lookup *lookup)
{
    if (weft_check() < 0)
        return EAI_SYSTEM;
    lookup->users++;
    weft_fiber *helper =
        weft_spawn_with(wait_for_pool, lookup, &(struct weft_fiber_options){.name = "look-up"});
    if (!helper) {
        lookup->users--;
        return EAI_MEMORY;
    }
    if (weft_join(helper) < 0) {
        int error = errno_get();
        weft_cancel(helper); /* which takes the job back, if it has not started */
        weft_detach(helper);
        errno_set(error);
        return EAI_SYSTEM;
    }
    call_end(call, lookup->result == EAI_SYSTEM ? -lookup->error : 0);
    return lookup->result;
}

static struct lookup *new_lookup(void (*run)(void *))
{
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (lookup) {
        lookup->users = 1;
        lookup->run = run;
    }
    return lookup;
}

/* A pool thread is no fiber, so on it these two reach the real functions. */
static void find_addresses(void *arg)
{
    struct lookup *lookup = arg;
    lookup->result = getaddrinfo(lookup->host, lookup->service,
                                 lookup->has_hints ? &lookup->hints : NULL, &lookup->found);
}

static void find_names(void *arg)
{
    struct lookup *lookup = arg;
    lookup->result =
        getnameinfo((struct sockaddr *)&lookup->address, lookup->address_size, lookup->host,
                    lookup->host_size, lookup->service, lookup->service_size, lookup->flags);
}

HOOK(int, getaddrinfo, const char *host, const char *service, const struct addrinfo *hints,
     struct addrinfo **found)
{
    struct call call;
    if (!host || (hints && hints->ai_flags & AI_NUMERICHOST) || !call_begin(&call))
        return REAL(getaddrinfo)(host, service, hints, found);
    struct lookup *lookup = new_lookup(find_addresses);
    if (!lookup)
        return EAI_MEMORY;
    lookup->host = strdup(host);
    lookup->service = service ? strdup(service) : NULL;
    lookup->has_hints = hints;
    if (hints)
        lookup->hints = *hints;

    int result =
        !lookup->host || (service && !lookup->service) ? EAI_MEMORY : look_up(&call, lookup);
    if (result == 0) {
        *found = lookup->found;
        lookup->found = NULL;
    }
    let_go(lookup);
    return result; /* NOLINT(clang-analyzer-unix.Malloc): it cannot count users */
}

HOOK(int, getnameinfo, const struct sockaddr *address, socklen_t size, char *host,
     socklen_t host_size, char *service, socklen_t service_size, int flags)
{
    struct call call;
    if (!address || !host || host_size == 0 || flags & NI_NUMERICHOST || !call_begin(&call))
        return REAL(getnameinfo)(address, size, host, host_size, service, service_size, flags);
    struct lookup *lookup = new_lookup(find_names);
    if (!lookup)
        return EAI_MEMORY;
    lookup->address_size = size < sizeof lookup->address ? size : sizeof lookup->address;
    memcpy(&lookup->address, address, lookup->address_size);
    lookup->host = malloc(lookup->host_size = host_size);
    lookup->service_size = service ? service_size : 0;
    lookup->service = calloc(lookup->service_size + 1UL, 1);
    lookup->flags = flags;

    int result = !lookup->host || !lookup->service ? EAI_MEMORY : look_up(&call, lookup);
    if (result == 0) {
        memccpy(host, lookup->host, '\0', host_size);
        if (service)
            memccpy(service, lookup->service, '\0', service_size);
    }
    let_go(lookup);
    return result; /* NOLINT(clang-analyzer-unix.Malloc): it cannot count users */
}
