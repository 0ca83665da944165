/* TLS for Weft, by OpenSSL 3. Copy this file and tls_openssl.c into your program, and link it with
 * -lssl -lcrypto. Failures are explained in the log, under the name "tls". */
#pragma once

#include <weft/transport.h>

/* For a server. The files are in PEM form; the first may hold a chain. NULL on failure. */
struct weft_transport *tls_server(const char *certificate_file, const char *key_file);

/* For a client. A server's certificate must be for the host in the URL, and must come from an
 * authority in `trusted_file`, or from one of the system's if that is NULL. If not, connecting
 * fails with EKEYREJECTED. NULL on failure. */
struct weft_transport *tls_client(const char *trusted_file);

/* Call it after destroying the servers and clients that use it. NULL is ignored. */
void tls_free(struct weft_transport *transport);
