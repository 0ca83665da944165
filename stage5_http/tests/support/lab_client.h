/* Clients for the tests that grade the lab. They use a Unix socket, where bytes have arrived when
 * the write returns, so the fake clock cannot overtake them. */
#pragma once

#include <lab_checks.h>

/* Where the test's server is to listen. */
const char *lab_address(void);

/* Connects there and sends `text`. Returns the descriptor, or -1 if nobody listens. */
int lab_dial(const char *text);

/* Sends what it can: the server may have closed. */
void lab_send(int fd, const char *text);

/* What has come by now, or all up to the server's close. It lasts until the next call. */
const char *lab_take(int fd);
const char *lab_take_all(int fd);

int lab_open_descriptors(void);
