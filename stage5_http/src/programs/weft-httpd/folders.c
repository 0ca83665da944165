/* The folders that are served, from the settings "site" and "files". */
#include "httpd.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

static const char *route_problem(void)
{
    if (errno == EINVAL)
        return "a prefix is a path such as /static";
    return errno == EEXIST ? "that prefix is taken" : strerror(errno);
}

int add_folders(weft_http_router *router, struct settings *settings)
{
    for (size_t i = 0; i < settings->files.count; i++) {
        const struct file_root *root = &settings->files.items[i];
        if (weft_http_route_files(router, root->prefix, root->folder) < 0)
            return weft_config_refuse(settings, &root->folder, "cannot serve %s at %s: %s",
                                      root->folder, root->prefix, route_problem());
    }
    if (*settings->site && weft_http_route_site(router, "/", settings->site) < 0)
        return weft_config_refuse(settings, &settings->site, "cannot serve %s at /: %s",
                                  settings->site, route_problem());
    return 0;
}

static void print_folder(const char *origin, const char *prefix, const char *folder)
{
    printf("serving %s at %s%.*s/%s\n", folder, origin, prefix_length(prefix), prefix,
           folder_has(folder, "index.html") ? "" : " (it has no index.html, so add a file's name)");
}

void print_places(void *httpd, const weft_address *address)
{
    const struct settings *settings = weft_config_acquire(((struct httpd *)httpd)->config);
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
