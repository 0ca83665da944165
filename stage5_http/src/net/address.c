/* Addresses from and to text. getaddrinfo and getnameinfo do the work for IP. */
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <weft/address.h>
#include <weft/fiber.h>
#include <weft/internal/errors.h>
#include <weft/offload.h>

#define UNIX_PREFIX "unix:"
#define UNIX_PATH_AT offsetof(struct sockaddr_un, sun_path)

static int parse_unix(weft_address *address, const char *path)
{
    struct sockaddr_un *local = (struct sockaddr_un *)&address->storage;
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof local->sun_path)
        return errno_result(length ? ENAMETOOLONG : EINVAL);
    *address = (weft_address){.size = UNIX_PATH_AT + length + (*path != '@')};
    local->sun_family = AF_UNIX;
    memcpy(local->sun_path, path, length);
    if (*path == '@')
        local->sun_path[0] = '\0';
    return 0;
}

struct lookup {
    char host[256];
    const char *port;
    struct addrinfo hints, *found;
    int result;
};

/* Splits "host:port" or "[host]:port". */
static bool split(struct lookup *lookup, const char *text)
{
    const char *colon = strrchr(text, ':');
    if (!colon)
        return false;
    lookup->port = colon + 1;
    size_t digits = strspn(lookup->port, "0123456789"), length = colon - text;
    if (digits == 0 || lookup->port[digits] || strtol(lookup->port, NULL, 10) > UINT16_MAX)
        return false;

    lookup->hints = (struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    if (length > 2 && text[0] == '[' && colon[-1] == ']') {
        lookup->hints.ai_family = AF_INET6;
        text++;
        length -= 2;
    } else if (strcspn(text, ":[] ") < length) {
        return false;
    }
    snprintf(lookup->host, sizeof lookup->host, "%.*s", (int)length, text);
    return length > 0 && length < sizeof lookup->host;
}

static void look_up(void *arg)
{
    struct lookup *lookup = arg;
    lookup->result = getaddrinfo(lookup->host, lookup->port, &lookup->hints, &lookup->found);
}

static int take_found(const struct lookup *lookup, weft_address *addresses, int capacity)
{
    int count = 0;
    for (struct addrinfo *info = lookup->found; info && count < capacity; info = info->ai_next) {
        addresses[count] = (weft_address){.size = info->ai_addrlen};
        memcpy(&addresses[count++].storage, info->ai_addr, info->ai_addrlen);
    }
    freeaddrinfo(lookup->found);
    return count;
}

int weft_address_parse(weft_address *address, const char *text)
{
    if (strncmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0)
        return parse_unix(address, text + strlen(UNIX_PREFIX));
    struct lookup lookup;
    if (!split(&lookup, text))
        return errno_result(EINVAL);
    lookup.hints.ai_flags |= AI_NUMERICHOST;
    look_up(&lookup);
    if (lookup.result != 0)
        return errno_result(lookup.result == EAI_MEMORY ? ENOMEM : EINVAL);
    take_found(&lookup, address, 1);
    return 0;
}

/* After weft_address_parse has failed: whether that is because the host is a name. */
static bool split_name(struct lookup *lookup, const char *text)
{
    return errno_get() == EINVAL && *text != '[' && split(lookup, text);
}

bool weft_address_is_valid(const char *text)
{
    weft_address address;
    struct lookup lookup;
    /* ENOMEM comes after the form was checked, and is no fault of the text. */
    return weft_address_parse(&address, text) == 0 || errno_get() == ENOMEM ||
           split_name(&lookup, text);
}

int weft_address_resolve(weft_address *addresses, int capacity, const char *text)
{
    if (capacity < 1)
        return errno_result(EINVAL);
    if (weft_address_parse(addresses, text) == 0)
        return 1;
    struct lookup lookup;
    if (!split_name(&lookup, text))
        return -1;

    if (!weft_self())
        look_up(&lookup);
    else if (weft_offload(look_up, &lookup) < 0)
        return -1;
    if (lookup.result == 0)
        return take_found(&lookup, addresses, capacity);
    if (lookup.result == EAI_SYSTEM)
        return -1;
    if (lookup.result == EAI_MEMORY)
        return errno_result(ENOMEM);
    return errno_result(lookup.result == EAI_AGAIN ? EAGAIN : ENXIO);
}

char *weft_address_format(const weft_address *address, char text[WEFT_ADDRESS_TEXT_MAX])
{
    if (address->any.sa_family == AF_UNIX) {
        const char *path = ((const struct sockaddr_un *)&address->storage)->sun_path;
        int length = (int)(address->size - UNIX_PATH_AT), abstract = length > 0 && !*path;
        snprintf(text, WEFT_ADDRESS_TEXT_MAX, UNIX_PREFIX "%s%.*s", abstract ? "@" : "",
                 length - abstract, path + abstract);
        return text;
    }
    char host[64] = "?";
    getnameinfo(&address->any, address->size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    snprintf(text, WEFT_ADDRESS_TEXT_MAX, address->any.sa_family == AF_INET6 ? "[%s]:%d" : "%s:%d",
             host, weft_address_port(address));
    return text;
}

int weft_address_port(const weft_address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohs(((const struct sockaddr_in *)&address->storage)->sin_port);
    if (address->any.sa_family == AF_INET6)
        return ntohs(((const struct sockaddr_in6 *)&address->storage)->sin6_port);
    return 0;
}

int weft_address_local(weft_address *address, weft_io io)
{
    *address = (weft_address){.size = sizeof address->storage};
    return getsockname(weft_io_fd(io), &address->any, &address->size);
}

int weft_address_peer(weft_address *address, weft_io io)
{
    *address = (weft_address){.size = sizeof address->storage};
    return getpeername(weft_io_fd(io), &address->any, &address->size);
}
