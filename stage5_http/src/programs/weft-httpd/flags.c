/* The command line. Most flags are settings, which then override the file. */
#include "../../../../stage3_epoll/src/programs/flags.h"
#include "httpd.h"

#include <errno.h>
#include <string.h>

static void set_path(const struct flag *flag, const char *path, const char *value)
{
    struct weft_config_error error;
    if (weft_config_set(httpd.config, flag->name, path, value, &error) < 0)
        errx(errno == ENOMEM ? 1 : 2, "%s", error.message);
}

/* The flag's target is the path of a setting. A flag with no value sets it to true. */
static void set(const struct flag *flag, const char *value)
{
    set_path(flag, flag->target, value ? value : "true");
}

static void set_address(const struct flag *flag, const char *value)
{
    if (check_address(&value))
        errx(2, "%s %s: %s", flag->name, value, check_address(&value));
    set(flag, value);
}

/* A bare number is in seconds. A duration with a unit of its own is taken as it is. */
static void set_seconds(const struct flag *flag, const char *value)
{
    char duration[64];
    snprintf(duration, sizeof duration, "%.60ss", value);
    set(flag, value[strspn(value, "0123456789.")] ? value : duration);
}

/* "KEY=VALUE" sets one entry of a map. */
static void set_entry(const struct flag *flag, const char *entry)
{
    const char *equals = strchr(entry, '='), *map = flag->target;
    if (!equals || equals == entry)
        errx(2, "%s: expected %s, not \"%s\"; try --help", flag->name, flag->argument, entry);
    char *path;
    if (asprintf(&path, "%s[%.*s]", map, (int)(equals - entry), entry) < 0)
        err(1, "cannot start");
    set_path(flag, path, equals + 1);
    free(path);
}

static const struct flag flags[] = {
    {"--listen", "HOST:PORT", "where to listen; may repeat (127.0.0.1:8899)", set_address,
     .target = "listen"},
    {"--workers", "N", "threads that serve (one for each CPU)", set, .target = "workers"},
    {"--site", "FOLDER", "serve its files at /, except dot-files", set, .target = "site"},
    {"--root", "FOLDER", "serve its files under /static", set, .target = "files[/static]"},
    {"--proxy", "/PREFIX=LIST", "forward to HOST:PORT[,HOST:PORT...]; may repeat", set_entry,
     .target = "proxy"},
    {"--idle-timeout", "SECONDS", "the wait between requests (60)", set_seconds,
     .target = "timeouts.idle"},
    {"--header-timeout", "SECONDS", "a request's whole head (10)", set_seconds,
     .target = "timeouts.header"},
    {"--body-timeout", "SECONDS", "each KiB of its body (30)", set_seconds,
     .target = "timeouts.body"},
    {"--send-timeout", "SECONDS", "a client that takes nothing (30)", set_seconds,
     .target = "timeouts.send"},
    {"--proxy-timeout", "SECONDS", "an upstream that is silent (60)", set_seconds,
     .target = "timeouts.proxy"},
    {"--proxy-connect-timeout", "SECONDS", "connecting to an upstream (5)", set_seconds,
     .target = "timeouts.proxy_connect"},
    {"--max-connections", "N", "further clients wait (no limit)", set,
     .target = "limits.connections"},
    {"--max-buffered", "SIZE", "memory for all requests (256MiB)", set,
     .target = "limits.buffered"},
    {"--front-page", "auto|on|off", "/ and its chat (off with --site, --root or --proxy)", set,
     .target = "front_page"},
    {"--status", NULL, "serve /_/status, /_/config and /_/metrics", set, .target = "status"},
    {"--config", "FILE", "read settings from YAML, and again on SIGHUP", take_text,
     .target = &httpd.config_file},
    {"--print-config", NULL, "print the settings in force, and exit", take_switch,
     .target = &httpd.print_config},
    {0},
};

void read_flags(int argc, char **argv)
{
    parse_flags(argc, argv, "Usage: weft-httpd [FLAG]...", flags, 0);
}
