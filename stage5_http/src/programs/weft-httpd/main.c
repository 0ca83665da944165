/* weft-httpd: an HTTP server. SIGHUP reloads its settings; SIGTERM and SIGINT stop it gently. */
#include "../../service/service.h"
#include "httpd.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/fiber.h>

WEFT_LOGGER(logger, "httpd");

struct httpd httpd;
static int exit_status;

static int listen_at(void *server, const char *address, weft_address *bound)
{
    return weft_http_server_listen(server, address, bound);
}

static void reload(void)
{
    weft_config_reload(httpd.config);
}

/* It takes over the first settings. */
static void run(void *first)
{
    const struct settings *settings = first;
    struct weft_http_options options = server_options(settings);
    httpd.server = weft_http_server_create(httpd.next_router, &options);
    httpd.next_router = NULL;
    if (!httpd.server || trimming_start() < 0 || (settings->status && status_start() < 0))
        err(1, "cannot start");
    struct service service = {settings->listen.items,
                              settings->listen.count,
                              "http",
                              listen_at,
                              httpd.server,
                              reload,
                              print_places};
    exit_status = service_run(&service) < 0;
    weft_config_release(settings);

    settings = weft_config_acquire(httpd.config);
    if (weft_http_server_shutdown(httpd.server, settings->timeouts.shutdown) < 0)
        weft_log_warn(logger, "cut off the requests that outlasted timeouts.shutdown");
    weft_config_release(settings);
    weft_timer_destroy(httpd.trimmer);
    weft_timer_destroy(httpd.sampler);
    weft_http_server_destroy(httpd.server);
}

static void print_settings(void)
{
    struct weft_config_error error;
    const struct settings *settings = weft_config_preview(httpd.config, httpd.config_file, &error);
    if (!settings)
        errx(1, "%s", error.message);
    char *text = weft_config_print(settings, &(struct weft_config_print_options){.comments = true});
    if (!text || fputs(text, stdout) < 0 || fflush(stdout) != 0)
        err(1, "cannot print the settings");
    free(text);
    weft_config_release(settings);
}

static void serve(void)
{
    struct weft_config_error error;
    if (weft_config_load(httpd.config, httpd.config_file, &error) < 0)
        errx(1, "%s", error.message);
    const struct settings *settings = weft_config_acquire(httpd.config);
    if (weft_run((int)settings->workers, run, (void *)settings) < 0)
        err(1, "cannot start");
    weft_http_router_destroy(httpd.next_router);
}

int main(int argc, char **argv)
{
    prepare_server_process();
    signal(SIGHUP, SIG_IGN); /* while nothing waits for it, a reload must not end the server */
    httpd.config = settings_create();
    if (!httpd.config)
        err(1, "cannot start");
    read_flags(argc, argv);
    if (httpd.print_config)
        print_settings();
    else
        serve();
    weft_config_destroy(httpd.config);
    return exit_status;
}
