/* What the shim inside a program shares with the sweep that runs it: a file that both map. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#define TALLY_VARIABLE "FAULTS_TALLY" /* holds the file's path */

struct tally {
    atomic_long fail_at; /* which call fails, counted from 1; or 0 */
    atomic_long calls;   /* allocations and system calls so far that could have failed */
    char failed[32];     /* the name of the one that did */

    atomic_long blocks; /* allocated and not freed */
    int descriptors;    /* open at the exit */
    bool gave_up;       /* it ended by exit, err or errx, with whatever it then held */
};
