/* A form that uploads files. The server keeps nothing: it answers with each file's size and its
 * Adler-32 checksum. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

static int show_form(weft_http_request *request, void *arg)
{
    (void)arg;
    static const char page[] = "<!doctype html><title>Upload</title>\n"
                               "<form method=post enctype=multipart/form-data>\n"
                               "<p><label>A note <input name=note></label>\n"
                               "<p><label>Files <input name=files type=file multiple></label>\n"
                               "<p><button>Send</button></form>\n";
    return weft_http_respond(request, 200, "text/html; charset=utf-8", page, sizeof page - 1);
}

static void describe_file(weft_upload *upload, const char *filename, FILE *report)
{
    unsigned char buffer[16384];
    uint64_t size = 0;
    uint32_t low = 1, high = 0;
    for (ssize_t got; (got = weft_upload_read(upload, buffer, sizeof buffer)) > 0;) {
        size += got;
        for (ssize_t i = 0; i < got; i++) {
            low = (low + buffer[i]) % 65521;
            high = (high + low) % 65521;
        }
    }
    fprintf(report, "file %s: %" PRIu64 " bytes, %08" PRIx32 "\n", filename, size,
            high << 16 | low);
}

static int describe_parts(weft_http_request *request, FILE *report)
{
    weft_upload *upload = weft_upload_open(request, &(struct weft_upload_options){.max_parts = 20});
    if (!upload)
        return -1;
    const struct weft_upload_part *part;
    int result;
    while ((result = weft_upload_next(upload, &part)) > 0) {
        char text[1000];
        if (part->filename && *part->filename)
            describe_file(upload, part->filename, report);
        else if (!part->filename && weft_upload_read_text(upload, text, sizeof text) >= 0)
            fprintf(report, "%s: %s\n", part->name, text);
    }
    return result; /* after a failed read, weft_upload_next fails too */
}

/* The answer waits until all is read, because a browser reads nothing while it is sending. */
static int receive_form(weft_http_request *request, void *arg)
{
    (void)arg;
    char *text = NULL;
    size_t size;
    FILE *report = open_memstream(&text, &size);
    if (!report)
        return -1;
    bool good = describe_parts(request, report) == 0 && !ferror(report);
    good &= fclose(report) == 0 && text;
    int result = good ? weft_http_text(request, 200, "%s", text) : -1;
    free(text);
    return result;
}

int main(int argc, char **argv)
{
    weft_http_router *router = weft_http_router_create();
    weft_http_route(router, "GET /", show_form, NULL);
    weft_http_route(router, "POST /", receive_form, NULL);
    return weft_http_main(argc > 1 ? argv[1] : "127.0.0.1:8080", router);
}
