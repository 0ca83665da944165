/* Prints what is at each http:// URL, as it arrives. URLs on one server share a connection.
 *
 *     build/stage5/fetch http://127.0.0.1:8080/
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <weft/weft.h>

static int exit_status;

static void complain(const char *what, const char *why)
{
    fprintf(stderr, "fetch: %s: %s\n", what, why);
    exit_status = 1;
}

static void fetch(weft_http_client *client, const char *url)
{
    weft_http_response *response = weft_http_fetch(client, url, NULL);
    if (!response) {
        complain(url, strerror(errno));
        return;
    }
    char buffer[4096];
    ssize_t got;
    while ((got = weft_http_response_read(response, buffer, sizeof buffer)) > 0)
        fwrite(buffer, 1, got, stdout);
    if (got < 0)
        complain(url, strerror(errno));
    else if (weft_http_response_status(response) >= 400)
        complain(url, weft_http_reason(weft_http_response_status(response)));
    weft_http_response_close(response);
}

static void fetch_all(void *arg)
{
    weft_http_client *client = weft_http_client_create(NULL);
    if (!client)
        complain("cannot start", strerror(errno));
    for (char **url = arg; client && *url; url++)
        fetch(client, *url);
    weft_http_client_destroy(client);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: fetch URL...\n", stderr);
        return 2;
    }
    if (weft_run(1, fetch_all, argv + 1) < 0)
        complain("cannot start", strerror(errno));
    if (fflush(stdout) != 0 || ferror(stdout))
        complain("cannot write", strerror(errno));
    return exit_status;
}
