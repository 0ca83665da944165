/* What the files of weft-httpd share. */
#pragma once

#include <weft/config.h>
#include <weft/http_server.h>
#include <weft/log.h>
#include <weft/timer.h>

struct file_root {
    const char *prefix, *folder;
};

struct gateway {
    const char *prefix, *upstreams;
};

struct limits {
    int64_t request_line, header_bytes, header_fields, body, connections, buffered;
};

struct timeouts {
    weft_time idle, header, body, send, shutdown, proxy, proxy_connect;
};

enum front_page { FRONT_PAGE_AUTO, FRONT_PAGE_ON, FRONT_PAGE_OFF };

struct settings {
    WEFT_ITEMS(const char *) listen;
    int64_t workers;
    bool status;
    enum front_page front_page;
    struct limits limits;
    struct timeouts timeouts;
    const char *site; /* a folder, or "" */
    WEFT_ITEMS(struct file_root) files;
    WEFT_ITEMS(struct gateway) proxy;
    struct weft_log_settings log;
};

/* The program's one server, and all that belongs to it. */
extern struct httpd {
    const char *config_file;
    bool print_config;
    weft_config *config;
    weft_http_router *next_router; /* made by a load, until the server takes it */
    weft_http_server *server;
    weft_timer *trimmer, *sampler;
} httpd;

/* settings.c. Each load builds next_router, and a reload also gives it to the server. */
weft_config *settings_create(void);
const char *check_address(const void *value);
struct weft_http_options server_options(const struct settings *settings);

/* flags.c. Exits if the command line is wrong, or asks for help. */
void read_flags(int argc, char **argv);

/* routes.c */
void add_demo_routes(weft_http_router *router, const struct settings *settings);

/* places.c */
int add_places(weft_http_router *router, struct settings *settings); /* may refuse the settings */
void print_places(const weft_address *address); /* where files and status are served */
bool folder_has(const char *folder, const char *name);
int prefix_length(const char *prefix); /* without a slash at its end */

/* front_page.c and chat.c */
#define CHAT_TEXT_MAX 1000 /* bytes in one message */
weft_http_handler front_page, echo_messages, join_chat;

/* memory.c. Trimming goes on until `trimmer` is destroyed. */
int trimming_start(void);

/* status.c and metrics.c. Sampling goes on until `sampler` is destroyed. */
void add_status_routes(weft_http_router *router);
int status_start(void);
weft_http_handler serve_metrics;
