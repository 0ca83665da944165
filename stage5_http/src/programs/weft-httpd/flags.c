/* The command line. Most flags are settings, which then override the file. */
#include "httpd.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum kind { TEXT, ADDRESS, SECONDS, ENTRY, SWITCH, CONFIG, PRINT_CONFIG, HELP };

static const struct flag {
    const char *name, *argument;
    enum kind kind;
    const char *setting, *about;
} flags[] = {
    {"--listen", "HOST:PORT", ADDRESS, "listen", "where to listen; may repeat (127.0.0.1:8899)"},
    {"--workers", "N", TEXT, "workers", "threads that serve (one for each CPU)"},
    {"--root", "FOLDER", TEXT, "files[/static]", "serve its files under /static"},
    {"--proxy", "/PREFIX=LIST", ENTRY, "proxy", "forward to HOST:PORT[,HOST:PORT...]; may repeat"},
    {"--idle-timeout", "SECONDS", SECONDS, "timeouts.idle", "the wait between requests (60)"},
    {"--header-timeout", "SECONDS", SECONDS, "timeouts.header", "a request's whole head (10)"},
    {"--body-timeout", "SECONDS", SECONDS, "timeouts.body", "each KiB of its body (30)"},
    {"--send-timeout", "SECONDS", SECONDS, "timeouts.send", "a client that takes nothing (30)"},
    {"--front-page", "auto|on|off", TEXT, "front_page",
     "/ and its chat (off with --root or --proxy)"},
    {"--status", NULL, SWITCH, "status", "serve /_/status, /_/config and /_/metrics"},
    {"--config", "FILE", CONFIG, NULL, "read settings from YAML, and again on SIGHUP"},
    {"--print-config", NULL, PRINT_CONFIG, NULL, "print the settings in force, and exit"},
    {"--help", NULL, HELP, NULL, "print this, and exit"},
};

enum { FLAG_COUNT = sizeof flags / sizeof *flags };

static void print_help(void)
{
    puts("Usage: weft-httpd [FLAG]...");
    for (int i = 0; i < FLAG_COUNT; i++) {
        int width = printf("  %s %s", flags[i].name, flags[i].argument ? flags[i].argument : "");
        printf("%*s%s\n", width < 28 ? 28 - width : 2, "", flags[i].about);
    }
}

static void set(weft_config *config, const struct flag *flag, const char *path, const char *value)
{
    struct weft_config_error error;
    if (weft_config_set(config, flag->name, path, value, &error) < 0)
        errx(errno == ENOMEM ? 1 : 2, "%s", error.message);
}

/* "KEY=VALUE" sets one entry of a map. */
static void set_entry(weft_config *config, const struct flag *flag, const char *entry)
{
    const char *equals = strchr(entry, '=');
    if (!equals || equals == entry)
        errx(2, "%s: expected %s, not \"%s\"; try --help", flag->name, flag->argument, entry);
    char *path;
    if (asprintf(&path, "%s[%.*s]", flag->setting, (int)(equals - entry), entry) < 0)
        err(1, "cannot start");
    set(config, flag, path, equals + 1);
    free(path);
}

static void apply(weft_config *config, struct command *command, const struct flag *flag)
{
    char duration[64];
    switch (flag->kind) {
    case TEXT:
        set(config, flag, flag->setting, optarg);
        break;
    case ADDRESS:
        if (check_address(&optarg))
            errx(2, "%s %s: %s", flag->name, optarg, check_address(&optarg));
        set(config, flag, flag->setting, optarg);
        break;
    case SECONDS: /* or a duration with a unit of its own */
        snprintf(duration, sizeof duration, "%.60ss", optarg);
        set(config, flag, flag->setting, optarg[strspn(optarg, "0123456789.")] ? optarg : duration);
        break;
    case ENTRY:
        set_entry(config, flag, optarg);
        break;
    case SWITCH:
        set(config, flag, flag->setting, "true");
        break;
    case CONFIG:
        command->config_file = optarg;
        break;
    case PRINT_CONFIG:
        command->print_config = true;
        break;
    case HELP:
        print_help();
        exit(0);
    }
}

struct command read_flags(weft_config *config, int argc, char **argv)
{
    struct option options[FLAG_COUNT + 1] = {0};
    for (int i = 0; i < FLAG_COUNT; i++)
        options[i] = (struct option){flags[i].name + 2, flags[i].argument != NULL, NULL, i};

    struct command command = {0};
    for (int index; (index = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (index == '?')
            exit(2); /* getopt_long has said why */
        apply(config, &command, &flags[index]);
    }
    if (optind < argc)
        errx(2, "unexpected argument \"%s\"; try --help", argv[optind]);
    return command;
}
