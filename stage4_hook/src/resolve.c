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

/* Returns the look-up's result, with errno set for EAI_SYSTEM. The answer replaces `lookup`. */
static int look_up(struct lookup *lookup)
{
    struct call call = call_begin();
    /* On a thread, a name server that does not answer in time gives EAI_AGAIN. */
    int too_late = call.self->marked ? EAI_AGAIN : EAI_SYSTEM;
    if (weft_check() < 0)
        return too_late;
    struct lookup *copy = malloc(sizeof *copy);
    if (!copy)
        return EAI_MEMORY;
    *copy = *lookup;
    copy->users = 2;
    weft_fiber *helper =
        weft_spawn_with(wait_for_pool, copy, &(struct weft_fiber_options){.name = "look-up"});
    if (helper && weft_join(helper) < 0) {
        int error = errno_get();
        weft_cancel(helper); /* which takes the job back, if it has not started */
        weft_detach(helper);
        release(copy);
        errno_set(error); /* NOLINT(clang-analyzer-unix.Malloc): it cannot count users */
        return too_late;
    }
    *lookup = *copy;
    free(copy);
    call_end(&call, lookup->result == EAI_SYSTEM ? -lookup->error : 0);
    return helper ? lookup->result : EAI_MEMORY;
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

HOOK(int, getaddrinfo, const char *host, const char *service, const struct addrinfo *hints,
     struct addrinfo **found)
{
    /* No name server is asked about a number, or about a name that is too long to exist. */
    if (!host || (hints && hints->ai_flags & AI_NUMERICHOST) || strlen(host) >= NI_MAXHOST ||
        (service && strlen(service) >= NI_MAXHOST) || !can_park())
        return REAL(getaddrinfo)(host, service, hints, found);
    struct lookup lookup = {.run = find_addresses, .has_service = service};
    memccpy(lookup.host, host, '\0', NI_MAXHOST);
    memccpy(lookup.service, service ? service : "", '\0', NI_MAXHOST);
    lookup.hints = hints ? *hints : (struct addrinfo){.ai_flags = AI_V4MAPPED | AI_ADDRCONFIG};
    int result = look_up(&lookup);
    if (result == 0)
        *found = lookup.found;
    return result;
}

HOOK(int, getnameinfo, const struct sockaddr *address, socklen_t size, char *host,
     socklen_t host_size, char *service, socklen_t service_size, int flags)
{
    if (!address || !host || host_size == 0 || flags & NI_NUMERICHOST || !can_park())
        return REAL(getnameinfo)(address, size, host, host_size, service, service_size, flags);
    struct lookup lookup = {.run = find_names, .flags = flags};
    lookup.address_size = MIN(size, sizeof lookup.address);
    memcpy(&lookup.address, address, lookup.address_size);
    lookup.host_size = MIN(host_size, NI_MAXHOST);
    lookup.service_size = service ? MIN(service_size, NI_MAXHOST) : 0;
    int result = look_up(&lookup);
    if (result == 0)
        memccpy(host, lookup.host, '\0', host_size);
    if (result == 0 && service)
        memccpy(service, lookup.service, '\0', service_size);
    return result;
}
