/* The routes that come from the settings "site", "files" and "proxy". */
#include "httpd.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <weft/proxy.h>

bool folder_has(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

int prefix_length(const char *prefix)
{
    int length = (int)strlen(prefix);
    return length - (prefix[length - 1] == '/');
}

static const char *route_problem(const char *if_invalid)
{
    if (errno == EINVAL || errno == E2BIG)
        return errno == EINVAL ? if_invalid : "too many upstreams";
    return errno == EEXIST ? "that prefix is taken" : strerror(errno);
}

int add_places(weft_http_router *router, struct settings *settings)
{
    const char *bad_folder = "a prefix is a path such as /static";
    const char *bad_gateway = "expected a prefix such as /api, and HOST:PORT[,HOST:PORT...]";
    for (size_t i = 0; i < settings->files.count; i++) {
        const struct file_root *root = &settings->files.items[i];
        if (weft_http_route_files(router, root->prefix, root->folder) < 0)
            return weft_config_refuse(settings, &root->folder, "cannot serve %s at %s: %s",
                                      root->folder, root->prefix, route_problem(bad_folder));
    }
    if (*settings->site && weft_http_route_site(router, "/", settings->site) < 0)
        return weft_config_refuse(settings, &settings->site, "cannot serve %s at /: %s",
                                  settings->site, route_problem(bad_folder));
    struct weft_proxy_options options = {.connect_timeout = settings->timeouts.proxy_connect,
                                         .timeout = settings->timeouts.proxy};
    for (size_t i = 0; i < settings->proxy.count; i++) {
        const struct gateway *gateway = &settings->proxy.items[i];
        if (weft_http_route_proxy(router, gateway->prefix, gateway->upstreams, &options) < 0)
            return weft_config_refuse(settings, &gateway->upstreams, "cannot forward %s to %s: %s",
                                      gateway->prefix, gateway->upstreams,
                                      route_problem(bad_gateway));
    }
    return 0;
}

static void print_folder(const char *origin, const char *prefix, const char *folder)
{
    printf("serving %s at %s%.*s/%s\n", folder, origin, prefix_length(prefix), prefix,
           folder_has(folder, "index.html") ? "" : " (it has no index.html, so add a file's name)");
}

void print_places(const weft_address *address)
{
    const struct settings *settings = weft_config_acquire(httpd.config);
    char text[WEFT_ADDRESS_TEXT_MAX], origin[sizeof "http://" + sizeof text] = "";
    if (address->any.sa_family != AF_UNIX)
        snprintf(origin, sizeof origin, "http://%s", weft_address_format(address, text));
    if (*settings->site)
        print_folder(origin, "/", settings->site);
    for (size_t i = 0; i < settings->files.count; i++)
        print_folder(origin, settings->files.items[i].prefix, settings->files.items[i].folder);
    if (settings->status)
        printf("status page at %s/_/status\n", origin);
    weft_config_release(settings);
}
