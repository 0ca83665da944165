/* weft-httpd: an HTTP server. SIGHUP reloads its settings; SIGTERM and SIGINT stop it gently. */
#include "../../service/service.h"
#include "httpd.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/fiber.h>

WEFT_LOGGER(logger, "httpd");

static int listen_at(void *httpd, const char *address, weft_address *bound)
{
    return weft_http_server_listen(((struct httpd *)httpd)->server, address, bound);
}

static void reload(void *httpd)
{
    weft_config_reload(((struct httpd *)httpd)->config);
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
    return 0;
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
    const struct settings *settings = weft_config_acquire(httpd->config);
    struct service service = {settings->listen.items,
                              settings->listen.count,
                              "http",
                              listen_at,
                              reload,
                              httpd,
                              print_places};
    httpd->exit_status = start(httpd, settings) < 0 || service_run(&service) < 0;
    weft_config_release(settings);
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
    prepare_server_process();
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
