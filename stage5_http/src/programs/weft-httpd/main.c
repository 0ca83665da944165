/* weft-httpd: an HTTP server. SIGHUP reloads its settings; SIGTERM and SIGINT stop it gently. */
#include "httpd.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <weft/fiber.h>
#include <weft/signals.h>

WEFT_LOGGER(logger, "httpd");

static int listen_everywhere(weft_http_server *server, const struct settings *settings)
{
    for (size_t i = 0; i < settings->listen.count; i++) {
        const char *wanted = settings->listen.items[i];
        weft_address bound;
        if (weft_http_server_listen(server, wanted, &bound) < 0) {
            warnx("cannot listen on %s: %s", wanted,
                  errno == ENXIO ? "no such host" : strerror(errno));
            return -1;
        }
        char text[WEFT_ADDRESS_TEXT_MAX];
        printf(bound.any.sa_family == AF_UNIX ? "listening on %s\n" : "listening on http://%s/\n",
               weft_address_format(&bound, text));
    }
    fflush(stdout);
    return 0;
}

static int start(struct httpd *httpd, const struct settings *settings)
{
    struct weft_http_options options = server_options(settings);
    httpd->server = weft_http_server_create(httpd->next_router, &options);
    httpd->next_router = NULL;
    if (!httpd->server || trimming_start(httpd) < 0 ||
        (settings->status && status_start(httpd) < 0)) {
        warn("cannot start");
        return -1;
    }
    return listen_everywhere(httpd->server, settings);
}

static void shut_down(struct httpd *httpd)
{
    const struct settings *settings = weft_config_acquire(httpd->config);
    if (httpd->server && weft_http_server_shutdown(httpd->server, settings->timeouts.shutdown) < 0)
        weft_log_warn(logger, "cut off the requests that outlasted timeouts.shutdown");
    weft_config_release(settings);
    weft_timer_destroy(httpd->trimmer);
    status_stop(httpd);
    weft_http_server_destroy(httpd->server);
}

static void run(void *arg)
{
    struct httpd *httpd = arg;
    weft_signals *signals = weft_signals_open((int[]){SIGHUP, SIGINT, SIGTERM}, 3);
    if (!signals) {
        warn("cannot start");
        return;
    }
    const struct settings *settings = weft_config_acquire(httpd->config);
    int result = start(httpd, settings);
    weft_config_release(settings);

    if (result == 0) {
        while ((result = weft_signals_wait(signals)) == SIGHUP)
            weft_config_reload(httpd->config);
        if (result < 0)
            warn("cannot wait for a signal");
    }
    httpd->exit_status = result < 0;
    weft_signals_close(signals); /* a second signal ends the program at once */
    shut_down(httpd);
}

static void print_settings(weft_config *config, const char *file)
{
    struct weft_config_error error;
    const struct settings *settings = weft_config_preview(config, file, &error);
    if (!settings)
        errx(1, "%s", error.message);
    char *text = weft_config_print(settings, &(struct weft_config_print_options){.comments = true});
    if (!text || fputs(text, stdout) < 0 || fflush(stdout) != 0)
        err(1, "cannot print the settings");
    free(text);
    weft_config_release(settings);
}

static void serve(struct httpd *httpd, const char *file)
{
    /* Each connection is a descriptor, and the usual soft limit of 1,024 is there for select. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal(SIGPIPE, SIG_IGN); /* the reader of a log may go away */

    struct weft_config_error error;
    if (weft_config_load(httpd->config, file, &error) < 0)
        errx(1, "%s", error.message);
    const struct settings *settings = weft_config_acquire(httpd->config);
    int workers = (int)settings->workers;
    weft_config_release(settings);

    httpd->exit_status = 1;
    if (weft_run(workers, run, httpd) < 0)
        warn("cannot start");
    weft_http_router_destroy(httpd->next_router);
}

int main(int argc, char **argv)
{
    static struct httpd httpd;
    signal(SIGHUP, SIG_IGN); /* while nothing waits for it, a reload must not end the server */
    httpd.config = settings_create(&httpd);
    if (!httpd.config)
        err(1, "cannot start");
    struct command command = read_flags(httpd.config, argc, argv);
    if (command.print_config)
        print_settings(httpd.config, command.config_file);
    else
        serve(&httpd, command.config_file);
    weft_config_destroy(httpd.config);
    return httpd.exit_status;
}
