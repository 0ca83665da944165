#pragma once

#include <netdb.h>

/* Sends each line of standard input as a frame, and prints each reply as a line. */
void run_client(const char *name, const struct addrinfo *server);
