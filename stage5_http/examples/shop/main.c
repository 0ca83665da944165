/* The shop's program: its settings, its listeners, and its end. */
#include "../tls/tls_openssl.h"
#include "shop.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>

struct settings {
    const char *listen, *certificate, *key, *supplier, *trusted;
    int64_t connections;
    weft_time timeout;
};

static const struct weft_setting known_settings[] = {
    WEFT_SETTING(struct settings, listen, WEFT_CONFIG_STRING, .initial = "127.0.0.1:8443"),
    WEFT_SETTING(struct settings, certificate, WEFT_CONFIG_STRING, .initial = "certificate.pem"),
    WEFT_SETTING(struct settings, key, WEFT_CONFIG_STRING, .initial = "key.pem"),
    WEFT_SETTING(struct settings, supplier, WEFT_CONFIG_STRING,
                 .initial = "https://localhost:9443"),
    WEFT_SETTING(struct settings, trusted, WEFT_CONFIG_STRING), /* by default the system's */
    WEFT_SETTING(struct settings, connections, WEFT_CONFIG_INT, .initial = "8", .min = "1"),
    WEFT_SETTING(struct settings, timeout, WEFT_CONFIG_DURATION, .initial = "5s", .min = "1ms"),
    {0},
};

static const struct settings *settings;
static struct weft_transport *server_tls, *client_tls;
static int exit_status = 1;

static void serve(weft_http_server *server)
{
    const char *address = weft_activated_sockets() > 0 ? "fd:3" : settings->listen;
    weft_signals *signals = weft_signals_open((int[]){SIGINT, SIGTERM}, 2);
    weft_address bound;
    char text[WEFT_ADDRESS_TEXT_MAX];
    if (signals && weft_http_server_listen_over(server, address, server_tls, &bound) == 0) {
        printf("listening on https://%s/\n", weft_address_format(&bound, text));
        fflush(stdout);
        exit_status = weft_signals_wait(signals) < 0;
        weft_http_server_shutdown(server, WEFT_HTTP_DEFAULT_GRACE);
    } else {
        warn("cannot listen on %s", address);
    }
    weft_signals_close(signals);
}

static void run(void *arg)
{
    (void)arg;
    struct shop shop = {
        .client =
            weft_http_client_create(&(struct weft_http_client_options){.transport = client_tls}),
        .database = shop_open_database(settings->connections),
        .supplier = settings->supplier,
    };
    /* Jansson's parser calls itself for each level of nesting, and allows 2,048 levels. */
    struct weft_http_options options = {.handler_timeout = settings->timeout,
                                        .stack_size = 1 << 20};
    weft_http_server *server = NULL;
    if (shop.client && shop.database)
        server = weft_http_server_create(shop_routes(&shop), &options);
    if (server)
        serve(server);
    else
        warn("cannot start");
    weft_http_server_destroy(server);
    weft_http_client_destroy(shop.client);
    weft_pool_destroy(shop.database);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: shop SETTINGS.yaml");
    weft_config *config = weft_config_create(
        &(struct weft_config_options){.table = known_settings, .size = sizeof(struct settings)});
    if (!config)
        err(1, "cannot start");
    struct weft_config_error error;
    if (weft_config_load(config, argv[1], &error) < 0)
        errx(1, "%s", error.message);
    settings = weft_config_acquire(config);

    server_tls = tls_server(settings->certificate, settings->key);
    client_tls = tls_client(*settings->trusted ? settings->trusted : NULL);
    if (server_tls && client_tls && weft_run(0, run, NULL) < 0)
        warn("cannot start");
    tls_free(server_tls);
    tls_free(client_tls);
    weft_config_release(settings);
    weft_config_destroy(config);
    return exit_status;
}
