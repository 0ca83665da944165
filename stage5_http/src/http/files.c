/* Static files. Opening and reading them holds the worker for as long as the disk takes. */
#include "conditions.h"
#include "media_type.h"
#include "request.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <weft/internal/errors.h>

/* O_NONBLOCK, because opening a FIFO would wait for a writer. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

struct root {
    int fd;
    bool hides_dot_files;
};

/* For kernels before 5.6: one name at a time, following no link. The path has no "..". */
static int open_step_by_step(int root, const char *path)
{
    int fd = root;
    while (fd >= 0 && *path) {
        char name[NAME_MAX + 2];
        int length = (int)strcspn(path, "/");
        snprintf(name, sizeof name, "%.*s", length, path);
        path += length + (path[length] == '/');
        int inner = openat(fd, name, OPEN_FLAGS | O_NOFOLLOW);
        if (fd != root)
            SYSCALL(SYS_close, fd);
        fd = inner;
    }
    return fd;
}

/* The kernel refuses a path that leaves the root, by whatever link. */
static int open_beneath(int root, const char *path)
{
    struct open_how how = {.flags = OPEN_FLAGS, .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    long fd = SYSCALL(SYS_openat2, root, path, &how, sizeof how);
    if (fd == -ENOSYS || fd == -EPERM || fd == -EAGAIN)
        return open_step_by_step(root, path);
    return fd < 0 ? -1 : (int)fd;
}

static int set_range_field(weft_http_request *request, int status, struct byte_range range,
                           int64_t size)
{
    char text[80];
    if (status == 416)
        snprintf(text, sizeof text, "bytes */%" PRId64, size);
    else
        snprintf(text, sizeof text, "bytes %" PRId64 "-%" PRId64 "/%" PRId64, range.first,
                 range.first + range.size - 1, size);
    return weft_http_add_header(request, "Content-Range", text);
}

/* The texts of a file's ETag and Last-Modified fields. */
struct validators {
    char etag[sizeof "\".-\"" + 3 * 16], modified[HTTP_DATE_SIZE];
};

/* Writes "SECONDS.NANOSECONDS-SIZE" in hexadecimal, from the back. Returns where it begins. */
static const char *write_etag(struct validators *texts, const struct stat *info)
{
    char *at = texts->etag + sizeof texts->etag;
    *--at = '\0';
    *--at = '"';
    at = digits_before(at, info->st_size, 16);
    *--at = '-';
    at = digits_before(at, info->st_mtim.tv_nsec, 16);
    *--at = '.';
    at = digits_before(at, info->st_mtim.tv_sec, 16);
    *--at = '"';
    return at;
}

static int send_file(weft_http_request *request, int file, const struct stat *info,
                     const char *name)
{
    struct validators *texts = weft_http_alloc(request, sizeof *texts);
    if (!texts)
        return -1;
    time_t now = time(NULL);
    struct version version = {write_etag(texts, info), info->st_mtime < now ? info->st_mtime : now,
                              info->st_size};
    http_format_date(version.modified, texts->modified);

    struct byte_range range;
    int status = evaluate_conditions(request, &version, &range);
    if (response_set_field(request, "ETag", version.etag) < 0 ||
        response_set_field(request, "Last-Modified", texts->modified) < 0 ||
        response_set_field(request, "Accept-Ranges", "bytes") < 0 ||
        ((status == 206 || status == 416) &&
         set_range_field(request, status, range, version.size) < 0))
        return -1;
    if (status == 304)
        return weft_http_respond(request, status, NULL, "", 0);
    if (status >= 400)
        return weft_http_error(request, status);
    if (weft_http_begin(request, status, media_type_of(name), range.size) < 0)
        return -1;
    return weft_http_sendfile(request, file, range.first, range.size);
}

/* So that relative links in a folder's index work. The cleaned path cannot begin with "//", which
 * would name another host. */
static int redirect_to_folder(weft_http_request *request, void *arg)
{
    (void)arg;
    char *path = weft_http_alloc(request, 3 * strlen(request->path) + 1);
    if (!path)
        return -1;
    url_encode(span_of(request->path), "/%", path);
    const char *location = arena_printf(&request->arena, "%s/%s%s", path, request->query ? "?" : "",
                                        request->query ? request->query : "");
    return location ? weft_http_redirect(request, 301, location) : -1;
}

static int refuse_open(weft_http_request *request)
{
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return weft_http_error(request, 503);
    return errno == EIO ? -1 : weft_http_error(request, errno == EACCES ? 403 : 404);
}

/* Whether any name in the path begins with a dot. RFC 8615 has sites publish ".well-known". */
static bool has_dot_name(const char *path)
{
    while (*path) {
        size_t length = strcspn(path, "/");
        bool well_known = length == strlen(".well-known") && !memcmp(path, ".well-known", length);
        if (*path == '.' && !well_known)
            return true;
        path += length + (path[length] == '/');
    }
    return false;
}

static int serve_file(weft_http_request *request, void *arg)
{
    const struct root *root = arg;
    struct span rest;
    bool is_rest;
    router_find_param(request, "path", &rest, &is_rest);
    if (strstr(rest.data, "%2F")) /* no file has a slash in its name */
        return weft_http_error(request, 404);
    const char *name = weft_http_param(request, "path");
    bool index = name && (!*name || name[strlen(name) - 1] == '/');
    if (index)
        name = arena_printf(&request->arena, "%sindex.html", name);
    if (!name)
        return -1;
    if (root->hides_dot_files && has_dot_name(name))
        return weft_http_error(request, 404);

    struct stat info;
    int file = open_beneath(root->fd, name), result;
    if (file < 0)
        return refuse_open(request);
    if (fstat(file, &info) < 0)
        result = -1;
    else if (S_ISREG(info.st_mode))
        result = send_file(request, file, &info, name);
    else if (S_ISDIR(info.st_mode) && !index)
        result = redirect_to_folder(request, NULL);
    else
        result = weft_http_error(request, 404);
    SYSCALL(SYS_close, file);
    return result;
}

static void close_root(void *root)
{
    SYSCALL(SYS_close, ((struct root *)root)->fd);
    free(root);
}

static int route_folder(weft_http_router *router, const char *prefix, const char *folder,
                        bool hides_dot_files)
{
    char pattern[512];
    int length = (int)strlen(prefix);
    length -= length > 0 && prefix[length - 1] == '/';
    if (*prefix != '/' ||
        snprintf(pattern, sizeof pattern, "GET %.*s/*path", length, prefix) >= (int)sizeof pattern)
        return router_spoil(router, prefix, EINVAL);

    struct root *root = malloc(sizeof *root);
    if (!root || (root->fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0) {
        free(root);
        return router_spoil(router, prefix, errno);
    }
    root->hides_dot_files = hides_dot_files;
    /* A download may take any time, as long as it moves. */
    struct weft_http_route_options options = {.destroy = close_root, .timeout = WEFT_FOREVER};
    if (weft_http_route_with(router, pattern, serve_file, root, &options) < 0)
        return -1;
    pattern[strlen("GET ") + length] = '\0';
    return length > 0 ? weft_http_route(router, pattern, redirect_to_folder, NULL) : 0;
}

int weft_http_route_files(weft_http_router *router, const char *prefix, const char *folder)
{
    return route_folder(router, prefix, folder, false);
}

int weft_http_route_site(weft_http_router *router, const char *prefix, const char *folder)
{
    return route_folder(router, prefix, folder, true);
}
