/* libcurl's easy interface, against a /sleep responder in plain blocking code on the same worker.
 */
#include "driver.h"

#include <curl/curl.h>
#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct sockaddr_in address = {.sin_family = AF_INET};

static void respond(void *arg)
{
    static const char response[] = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
    int fd = (int)(intptr_t)arg;
    char request[1024] = "";
    ssize_t got = 1;
    for (size_t used = 0; got > 0 && !strstr(request, "\r\n\r\n"); used += got)
        got = read(fd, request + used, sizeof request - 1 - used);
    const char *query = strstr(request, "/sleep?ms=");
    if (query && usleep(strtol(strchr(query, '=') + 1, NULL, 10) * 1000) == 0)
        send(fd, response, sizeof response - 1, 0);
    close(fd);
}

static void serve(void *listener)
{
    for (intptr_t fd; (fd = accept((int)(intptr_t)listener, NULL, NULL)) >= 0;)
        start_fiber(respond, (void *)fd);
    err(1, "accept");
}

static void start_responder(void)
{
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        err(1, "cannot listen");
    start_fiber(serve, (void *)(intptr_t)listener);
}

static void *open_handle(void)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        errx(1, "curl_easy_init failed");
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L); /* as on threads */
    return curl;
}

static bool get(void *curl, int ms)
{
    char url[64];
    long status = 0;
    snprintf(url, sizeof url, "http://127.0.0.1:%d/sleep?ms=%d", ntohs(address.sin_port), ms);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    if (curl_easy_perform(curl) == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status == 204;
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    return drive(
        &(struct client){"libcurl", 200, start_responder, open_handle, get, curl_easy_cleanup});
}
