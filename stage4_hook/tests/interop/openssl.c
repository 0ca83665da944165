/* Usage: openssl KEY-AND-CERTIFICATE.pem. Blocking TLS, with both ends on the same worker. */
#include "driver.h"

#include <err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

/* More than a socket holds, so that SSL_write has to wait too. */
static char padding[256 << 10];
static SSL_CTX *client_settings, *server_settings;

static SSL *wrap(SSL_CTX *settings, int fd)
{
    SSL *tls = SSL_new(settings);
    if (!tls || !SSL_set_fd(tls, fd))
        errx(1, "SSL_new failed");
    return tls;
}

static void close_tls(void *tls)
{
    close(SSL_get_fd(tls));
    SSL_free(tls);
}

static void serve(void *tls)
{
    int ms;
    bool ok = SSL_accept(tls) == 1;
    while (ok && SSL_read(tls, &ms, sizeof ms) == sizeof ms && usleep(ms * 1000) == 0)
        ok = SSL_write(tls, padding, sizeof padding) > 0 && SSL_write(tls, &ms, sizeof ms) > 0;
    close_tls(tls);
}

static void *open_tls(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        err(1, "socketpair");
    start_fiber(serve, wrap(server_settings, ends[1]));
    SSL *tls = wrap(client_settings, ends[0]);
    if (SSL_connect(tls) != 1)
        errx(1, "the TLS handshake failed");
    return tls;
}

static int ask(void *tls, int ms)
{
    char piece[4096];
    int got = SSL_write(tls, &ms, sizeof ms);
    for (size_t done = 0; got > 0 && done < sizeof padding; done += got)
        got = SSL_read(tls, piece, sizeof piece);
    return got > 0 && SSL_read(tls, &ms, sizeof ms) == sizeof ms ? ms : FAILED;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: openssl KEY-AND-CERTIFICATE.pem");
    client_settings = SSL_CTX_new(TLS_client_method());
    server_settings = SSL_CTX_new(TLS_server_method());
    if (!SSL_CTX_use_certificate_chain_file(server_settings, argv[1]) ||
        !SSL_CTX_use_PrivateKey_file(server_settings, argv[1], SSL_FILETYPE_PEM) ||
        !SSL_CTX_load_verify_locations(client_settings, argv[1], NULL))
        errx(1, "cannot use %s", argv[1]);
    SSL_CTX_set_verify(client_settings, SSL_VERIFY_PEER, NULL);
    return drive(&(struct client){"OpenSSL", 200, NULL, open_tls, ask, close_tls, false});
}
