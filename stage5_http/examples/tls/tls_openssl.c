/* A Weft transport that speaks TLS 1.2 and 1.3. A session is an OpenSSL `SSL`.
 *
 * OpenSSL keeps its errors in a queue for each thread, which the fibers of a worker share. That is
 * safe here, because no call into OpenSSL waits: its errors are read before another fiber runs. */
#include "tls_openssl.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>
#include <weft/log.h>

WEFT_LOGGER(logger, "tls");

struct tls {
    struct weft_transport transport;
    SSL_CTX *context;
    BIO_METHOD *socket_calls;
};

/* ---- How OpenSSL reaches the socket. Its own way would raise SIGPIPE. ---- */

static weft_io io_of(BIO *bio)
{
    return (weft_io)(intptr_t)BIO_get_data(bio);
}

static int socket_read(BIO *bio, char *buffer, int size)
{
    ssize_t got = weft_recvfrom(io_of(bio), buffer, size, MSG_DONTWAIT, NULL, NULL);
    BIO_clear_retry_flags(bio);
    if (got < 0 && errno == EAGAIN)
        BIO_set_retry_read(bio);
    if (got == 0)
        errno = ENODATA; /* OpenSSL reads no further after a close_notify, so there was none */
    return (int)got;
}

static int socket_write(BIO *bio, const char *data, int size)
{
    ssize_t sent = weft_sendto(io_of(bio), data, size, MSG_DONTWAIT, NULL, 0);
    BIO_clear_retry_flags(bio);
    if (sent < 0 && errno == EAGAIN)
        BIO_set_retry_write(bio);
    return (int)sent;
}

static long socket_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH; /* there is nothing to flush, and no other command */
}

/* ---- The transport's functions ---- */

/* Sets errno after a call that returned `result`, and returns -1. `may_want` is the reason for
 * trying again that Weft expects of the call. */
static int fail(const SSL *ssl, int result, int may_want)
{
    int error = errno, kind = SSL_get_error(ssl, result);
    ERR_clear_error();
    bool from_socket =
        (kind == SSL_ERROR_SYSCALL || kind == SSL_ERROR_ZERO_RETURN) && error && error != EAGAIN;
    errno = kind == may_want ? EAGAIN : from_socket ? error : EPROTO;
    return -1;
}

static const char *openssl_reason(void)
{
    unsigned long error = ERR_peek_error();
    if (ERR_SYSTEM_ERROR(error))
        return strerror(ERR_GET_REASON(error));
    const char *reason = ERR_reason_error_string(error);
    return reason ? reason : "the connection ended";
}

/* An IP address is checked as one, and is never sent as the server's name (RFC 6066 3). */
static bool expect_host(SSL *ssl, const char *host)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host))
        return true;
    /* To OpenSSL, a name that begins with a dot stands for all the names below it. */
    SSL_set_hostflags(ssl,
                      X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return *host && *host != '.' && SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host);
}

static int shake_hands(SSL *ssl, weft_io io, const char *host)
{
    for (;;) {
        ERR_clear_error();
        int result = host ? SSL_connect(ssl) : SSL_accept(ssl);
        if (result == 1)
            return 0;
        int kind = SSL_get_error(ssl, result);
        if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) {
            if (weft_wait_fd(weft_io_fd(io), kind == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT) < 0)
                return -1;
            continue;
        }
        long verdict = SSL_get_verify_result(ssl);
        const char *why =
            verdict == X509_V_OK ? openssl_reason() : X509_verify_cert_error_string(verdict);
        ERR_clear_error();
        if (host)
            weft_log_warn(logger, "no handshake with %s: %s", host, why);
        else /* anybody can cause this, so it is not shown by default */
            weft_log_debug(logger, "no handshake with a client: %s", why);
        errno = verdict == X509_V_OK ? EPROTO : EKEYREJECTED;
        return -1;
    }
}

static void *tls_open(void *arg, weft_io io, const char *host)
{
    const struct tls *tls = arg;
    SSL *ssl = SSL_new(tls->context);
    BIO *bio = ssl ? BIO_new(tls->socket_calls) : NULL;
    int error = ENOMEM;
    if (bio) {
        BIO_set_data(bio, (void *)(intptr_t)io);
        BIO_set_init(bio, 1);
        SSL_set_bio(ssl, bio, bio);
        /* A server's transport checks nothing, so a client must not use it by mistake. */
        bool checks = SSL_get_verify_mode(ssl) & SSL_VERIFY_PEER;
        if (host ? !checks || !expect_host(ssl, host) : !SSL_get_certificate(ssl))
            error = EINVAL;
        else if (shake_hands(ssl, io, host) == 0)
            return ssl;
        else
            error = errno;
    }
    SSL_free(ssl);
    ERR_clear_error();
    errno = error;
    return NULL;
}

static ssize_t tls_read(void *ssl, void *buffer, size_t size)
{
    size_t got;
    ERR_clear_error();
    if (SSL_read_ex(ssl, buffer, size, &got))
        return (ssize_t)got;
    return SSL_get_error(ssl, 0) == SSL_ERROR_ZERO_RETURN ? 0 : fail(ssl, 0, SSL_ERROR_WANT_READ);
}

static ssize_t tls_write(void *ssl, const void *data, size_t size)
{
    size_t sent;
    ERR_clear_error();
    return SSL_write_ex(ssl, data, size, &sent) ? (ssize_t)sent
                                                : fail(ssl, 0, SSL_ERROR_WANT_WRITE);
}

/* Sends our close_notify, and does not wait for the peer's. */
static int tls_finish(void *ssl)
{
    ERR_clear_error();
    int result = SSL_shutdown(ssl);
    return result >= 0 ? 0 : fail(ssl, result, SSL_ERROR_WANT_WRITE);
}

static void tls_close(void *ssl)
{
    SSL_free(ssl);
}

/* ---- Setting up ---- */

void tls_free(struct weft_transport *transport)
{
    if (!transport)
        return;
    struct tls *tls = transport->arg;
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->socket_calls);
    free(tls);
}

static struct weft_transport *give_up(struct tls *tls, const char *what)
{
    weft_log_error(logger, "cannot use %s: %s", what, openssl_reason());
    ERR_clear_error();
    tls_free(tls ? &tls->transport : NULL);
    errno = EINVAL;
    return NULL;
}

static struct tls *tls_create(void)
{
    struct tls *tls = malloc(sizeof *tls);
    if (!tls)
        return NULL;
    ERR_clear_error();
    *tls = (struct tls){
        .transport = {tls_open, tls_read, tls_write, tls_finish, tls_close, tls},
        .context = SSL_CTX_new(TLS_method()),
        .socket_calls = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "weft"),
    };
    if (!tls->context || !tls->socket_calls) {
        give_up(tls, "OpenSSL");
        return NULL;
    }
    BIO_meth_set_read(tls->socket_calls, socket_read);
    BIO_meth_set_write(tls->socket_calls, socket_write);
    BIO_meth_set_ctrl(tls->socket_calls, socket_control);

    SSL_CTX_set_min_proto_version(tls->context, TLS1_2_VERSION);
    /* With no second handshake, a write never has to wait for input, nor a read for room. */
    SSL_CTX_set_options(tls->context, SSL_OP_NO_RENEGOTIATION);
    /* The first two make SSL_write behave as Weft expects. The third frees idle buffers. */
    SSL_CTX_set_mode(tls->context, SSL_MODE_ENABLE_PARTIAL_WRITE |
                                       SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                       SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(tls->context, 1); /* one system call for a record, not two */
    return tls;
}

struct weft_transport *tls_server(const char *certificate_file, const char *key_file)
{
    struct tls *tls = tls_create();
    if (!tls)
        return NULL;
    if (!SSL_CTX_use_certificate_chain_file(tls->context, certificate_file))
        return give_up(tls, certificate_file);
    if (!SSL_CTX_use_PrivateKey_file(tls->context, key_file, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(tls->context))
        return give_up(tls, key_file);
    return &tls->transport;
}

struct weft_transport *tls_client(const char *trusted_file)
{
    struct tls *tls = tls_create();
    if (!tls)
        return NULL;
    SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
    if (trusted_file ? !SSL_CTX_load_verify_file(tls->context, trusted_file)
                     : !SSL_CTX_set_default_verify_paths(tls->context))
        return give_up(tls, trusted_file ? trusted_file : "the system's certificates");
    return &tls->transport;
}
