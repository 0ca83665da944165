/* The Content-Type of a file, from its name. */
#pragma once

/* Never NULL: a name that it does not know gets "application/octet-stream". */
const char *media_type_of(const char *path);
