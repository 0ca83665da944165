/* libcurl's easy interface, against a responder in plain blocking code on the same worker. Its
 * answer ends where the connection does, so one that is cut short could pass for a whole one. */
#include "driver.h"

#include <curl/curl.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int port;

static void respond(int fd)
{
    static const char head[] = "HTTP/1.0 200 OK\r\n\r\n0";
    char request[1024] = "";
    ssize_t got = 1;
    for (size_t used = 0; got > 0 && !strstr(request, "\r\n\r\n"); used += got)
        got = read(fd, request + used, sizeof request - 1 - used);
    const char *query = strchr(request, '=');
    if (query && send(fd, head, sizeof head - 1, 0) > 0 &&
        usleep(strtol(query + 1, NULL, 10) * 1000) == 0)
        send(fd, query + 1, strcspn(query + 1, " "), 0);
}

static void start(void)
{
    port = start_server(respond);
}

static size_t add_digits(const char *digits, size_t size, size_t count, int *answer)
{
    for (size_t i = 0; i < size * count; i++)
        *answer = *answer * 10 + digits[i] - '0';
    return size * count;
}

static void *open_handle(void)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        errx(1, "curl_easy_init failed");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L); /* as on threads */
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, add_digits);
    return curl;
}

static int get(void *curl, int ms)
{
    char url[64];
    int answer = 0;
    snprintf(url, sizeof url, "http://127.0.0.1:%d/sleep?ms=%d", port, ms);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
    return curl_easy_perform(curl) == CURLE_OK ? answer : FAILED;
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    return drive(
        &(struct client){"libcurl", 200, start, open_handle, get, curl_easy_cleanup, false});
}
