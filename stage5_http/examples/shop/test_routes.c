/* Tests the shop's handlers with no port and no TLS. It needs a database that it may write to. */
#include "shop.h"

#include <err.h>
#include <string.h>

static weft_http_client *client;

/* A GET, or with a `json` body a POST. The answer must contain `part`. */
static void expect(const char *url, const char *json, int status, const char *part)
{
    struct weft_http_fetch_options post = {
        .method = "POST", .body = json, .body_size = json ? strlen(json) : 0};
    weft_http_response *response = weft_http_fetch(client, url, json ? &post : NULL);
    const char *body = response ? weft_http_response_body(response, NULL) : NULL;
    if (!body)
        err(1, "%s", url);
    if (weft_http_response_status(response) != status || !strstr(body, part))
        errx(1, "%s gave %d: %s", url, weft_http_response_status(response), body);
    weft_http_response_close(response);
}

static int fake_stock(weft_http_request *request, void *arg)
{
    (void)arg;
    return weft_http_text(request, 200, "12");
}

static void test(void *arg)
{
    (void)arg;
    struct shop shop = {.database = shop_open_database(1), .supplier = "https://supplier.test"};
    weft_http_router *router = shop_routes(&shop);
    weft_http_route(router, "GET /stock/:id", fake_stock, NULL);
    weft_http_server *server = weft_http_server_create(router, NULL);
    /* All of this client's requests go to `server`, so the shop is its own supplier too. */
    client = weft_http_client_create(&(struct weft_http_client_options){.server = server});
    if (!shop.database || !server || !client)
        err(1, "cannot start");
    shop.client = client;

    expect("http://shop/items", "{\"name\": \"tea\", \"price\": 3}", 201, "\"name\":\"tea\"");
    expect("http://shop/items", "{\"name\": \"tea\", \"price\": -3}", 400, "out of range");
    expect("http://shop/items", "{\"name\": \"tea\"}", 400, "expected JSON");
    expect("http://shop/items/0", NULL, 404, "no such item");
    expect("http://shop/offers/1", NULL, 200, "\"stock\":12");

    weft_http_server_destroy(server);
    weft_http_client_destroy(client);
    weft_pool_destroy(shop.database);
}

int main(void)
{
    if (weft_run(1, test, NULL) < 0)
        err(1, "cannot start");
    return 0;
}
