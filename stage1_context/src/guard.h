#pragma once

#include <stddef.h>

/* Makes whole pages fault on any access. Returns 0, or -1 if the system has no room for it. */
int guard_install(char *pages, size_t size);
