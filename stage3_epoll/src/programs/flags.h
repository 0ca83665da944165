/* The command line of every weft-* program. One table gives both the parser and --help. */
#pragma once

#include <err.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { FLAGS_MAX = 64 }; /* rows in one table */

/* One row of a table. A table ends with {0}. */
struct flag {
    const char *name;     /* with its two dashes */
    const char *argument; /* what --help calls its value, or NULL if it takes none */
    const char *about;
    void (*take)(const struct flag *flag, const char *value); /* exits if the value is wrong */
    void *target;                                             /* for `take` */
    long min, max;                                            /* for take_int */
};

static inline long parse_count(const char *what, const char *text, long min, long max)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < min || value > max)
        errx(2, "%s must be a whole number from %ld to %ld, not '%s'", what, min, max, text);
    return value;
}

static inline void take_int(const struct flag *flag, const char *value)
{
    *(int *)flag->target = (int)parse_count(flag->name, value, flag->min, flag->max);
}

static inline void take_text(const struct flag *flag, const char *value)
{
    *(const char **)flag->target = value;
}

static inline void take_switch(const struct flag *flag, const char *value)
{
    (void)value;
    *(bool *)flag->target = true;
}

static inline _Noreturn void print_help(const char *usage, const struct flag *flags)
{
    enum { COLUMN = 30 };
    puts(usage);
    for (const struct flag *flag = flags; flag->name; flag++) {
        int width = printf("  %s %s", flag->name, flag->argument ? flag->argument : "");
        printf("%*s%s\n", width < COLUMN ? COLUMN - width : 2, "", flag->about);
    }
    printf("%-*s%s\n", COLUMN, "  --help", "print this, and exit");
    exit(fflush(stdout) != 0);
}

/* Takes the flags, and returns the other words, which end with NULL. After --help it exits with
 * status 0. After a wrong flag, or more than `words_max` words, it exits with status 2. */
static inline char **parse_flags(int argc, char **argv, const char *usage, const struct flag *flags,
                                 int words_max)
{
    enum { FIRST_ROW = 256 }; /* above every character that getopt_long can return */
    struct option options[1 + FLAGS_MAX + 1] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < FLAGS_MAX && flags[i].name; i++)
        options[1 + i] =
            (struct option){flags[i].name + 2, flags[i].argument != NULL, NULL, FIRST_ROW + i};

    for (int found; (found = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (found == 'h')
            print_help(usage, flags);
        if (found < FIRST_ROW)
            exit(2); /* getopt_long has said why */
        flags[found - FIRST_ROW].take(&flags[found - FIRST_ROW], optarg);
    }
    if (argc - optind > words_max)
        errx(2, "unexpected argument '%s'; try --help", argv[optind + words_max]);
    return argv + optind;
}
