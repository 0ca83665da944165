/* Name look-ups. glibc waits for a name server with calls of its own that no hook sees, so the real
 * function runs in the offload pool.
 *
 * Nothing can stop it there, but a deadline must end the caller's wait. So a second fiber waits for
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

    char host[NI_MAXHOST], service[NI_MAXHOST]; /* given to getaddrinfo, or set by getnameinfo */
    bool has_service;
    struct addrinfo hints, *found;

    struct sockaddr_storage address;
    socklen_t address_size, host_size, service_size;
    int flags;
};

static void release(struct lookup *lookup)
{
    if (--lookup->users > 0)
        return;
    freeaddrinfo(lookup->found);
    free(lookup);
}

static void wait_for_pool(void *arg)
{
    struct lookup *lookup = arg;
    if (weft_offload(lookup->run, lookup) < 0)
        lookup->result = EAI_SYSTEM;
    lookup->error = errno;
    release(lookup);
}

/* Returns the look-up's result, with errno set for EAI_SYSTEM. The caller must release `lookup`. */
static int look_up(struct call *call, struct lookup *lookup, void (*run)(void *))
{
    /* On a thread, a name server that does not answer in time gives EAI_AGAIN. */
    int too_late = call->self->marked ? EAI_AGAIN : EAI_SYSTEM;
    lookup->users = 1;
    lookup->run = run;
    if (weft_check() < 0)
        return too_late;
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
        return too_late;
    }
    call_end(call, lookup->result == EAI_SYSTEM ? -lookup->error : 0);
    return lookup->result;
}

/* A pool thread is no fiber, so on it these two reach the real functions. */
static void find_addresses(void *arg)
{
    struct lookup *lookup = arg;
    const char *service = lookup->has_service ? lookup->service : NULL;
    lookup->result = getaddrinfo(lookup->host, service, &lookup->hints, &lookup->found);
}

static void find_names(void *arg)
{
    struct lookup *lookup = arg;
    lookup->result =
        getnameinfo((struct sockaddr *)&lookup->address, lookup->address_size, lookup->host,
                    lookup->host_size, lookup->service, lookup->service_size, lookup->flags);
}

static socklen_t at_most(socklen_t size, socklen_t limit)
{
    return size < limit ? size : limit;
}

HOOK(int, getaddrinfo, const char *host, const char *service, const struct addrinfo *hints,
     struct addrinfo **found)
{
    struct call call;
    /* No name server is asked about a number, or about a name that is too long to exist. */
    if (!host || (hints && hints->ai_flags & AI_NUMERICHOST) || strlen(host) >= NI_MAXHOST ||
        (service && strlen(service) >= NI_MAXHOST) || !call_begin(&call))
        return REAL(getaddrinfo)(host, service, hints, found);
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return EAI_MEMORY;
    memccpy(lookup->host, host, '\0', NI_MAXHOST);
    memccpy(lookup->service, service ? service : "", '\0', NI_MAXHOST);
    lookup->has_service = service;
    lookup->hints = hints ? *hints : (struct addrinfo){.ai_flags = AI_V4MAPPED | AI_ADDRCONFIG};

    int result = look_up(&call, lookup, find_addresses);
    if (result == 0) {
        *found = lookup->found;
        lookup->found = NULL;
    }
    release(lookup);
    return result; /* NOLINT(clang-analyzer-unix.Malloc): it cannot count users */
}

HOOK(int, getnameinfo, const struct sockaddr *address, socklen_t size, char *host,
     socklen_t host_size, char *service, socklen_t service_size, int flags)
{
    struct call call;
    if (!address || !host || host_size == 0 || flags & NI_NUMERICHOST || !call_begin(&call))
        return REAL(getnameinfo)(address, size, host, host_size, service, service_size, flags);
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return EAI_MEMORY;
    lookup->address_size = at_most(size, sizeof lookup->address);
    memcpy(&lookup->address, address, lookup->address_size);
    lookup->host_size = at_most(host_size, NI_MAXHOST);
    lookup->service_size = service ? at_most(service_size, NI_MAXHOST) : 0;
    lookup->flags = flags;

    int result = look_up(&call, lookup, find_names);
    if (result == 0)
        memccpy(host, lookup->host, '\0', host_size);
    if (result == 0 && service)
        memccpy(service, lookup->service, '\0', service_size);
    release(lookup);
    return result; /* NOLINT(clang-analyzer-unix.Malloc): it cannot count users */
}
