#include "twin.h"

#include <netdb.h>
#include <semaphore.h>
#include <weft/offload.h>

/* "localhost" comes from the hosts file, so no name server is asked. */
static const struct addrinfo tcp4 = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};

TWIN_TEST(names_are_looked_up_both_ways)
{
    struct addrinfo *found;
    ck_assert_int_eq(getaddrinfo("localhost", "no-such-service", &tcp4, &found), EAI_SERVICE);
    ck_assert_int_eq(getaddrinfo("localhost", "8080", &tcp4, &found), 0);
    const struct sockaddr_in *address = (struct sockaddr_in *)found->ai_addr;
    ck_assert_int_eq(ntohl(address->sin_addr.s_addr), INADDR_LOOPBACK);

    char host[NI_MAXHOST], port[NI_MAXSERV];
    ck_assert_int_eq(getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, port,
                                 sizeof port, NI_NUMERICSERV),
                     0);
    assert_contains(host, "localhost");
    ck_assert_str_eq(port, "8080");
    ck_assert_int_eq(getnameinfo(found->ai_addr, found->ai_addrlen, host, 2, NULL, 0, 0),
                     EAI_OVERFLOW);
    freeaddrinfo(found);
}

static void wait_for_release(void *release)
{
    sem_wait(release);
}

static void occupy_a_thread(void *release)
{
    ck_assert_int_eq(weft_offload(wait_for_release, release), 0);
}

/* With the pool full, a look-up takes as long as one whose name server is silent. */
FIBER_TEST(deadline_ends_a_slow_look_up, 1)
{
    sem_t release;
    sem_init(&release, 0, 0);
    weft_fiber *fibers[WEFT_OFFLOAD_THREADS];
    for (int i = 0; i < COUNT(fibers); i++)
        until_parked(fibers[i] = spawn(occupy_a_thread, &release));

    struct addrinfo *found;
    weft_scope scope = weft_timeout(5 * WEFT_MS);
    int result = getaddrinfo("localhost", NULL, &tcp4, &found), error = errno;
    weft_scope_end(scope);
    ck_assert_int_eq(result, EAI_SYSTEM);
    ck_assert_int_eq(error, ETIMEDOUT);

    for (int i = 0; i < COUNT(fibers); i++)
        sem_post(&release);
    for (int i = 0; i < COUNT(fibers); i++)
        join(fibers[i]);
}
