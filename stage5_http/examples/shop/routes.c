/* The shop's handlers. None of them sets a timeout on the database or looks at the client: the
 * server's options and the routes' do that, and the pool drops a connection that they interrupt. */
#include "shop.h"

#include <errno.h>
#include <jansson.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUPPLIER_TIMEOUT (2 * WEFT_SECOND)
enum { JSON_MAX = 16 << 10, PICTURE_MAX = 1 << 20 };

WEFT_LOGGER(logger, "shop");

/* ---- The database ---- */

static void *connect_database(void *arg)
{
    (void)arg;
    /* Without the interval, PostgreSQL finishes a query even when its connection has been closed.
     */
    PGconn *connection =
        PQconnectdb("client_encoding=UTF8 options='-c client_connection_check_interval=200 -c "
                    "client_min_messages=warning'");
    if (PQstatus(connection) == CONNECTION_OK)
        return connection;
    weft_log_error(logger, "%s", PQerrorMessage(connection));
    PQfinish(connection);
    errno = ECONNREFUSED;
    return NULL;
}

static void close_database(void *connection, void *arg)
{
    (void)arg;
    PQfinish(connection);
}

/* A database that has ended an idle connection leaves a last message, and then the end itself. */
static bool is_alive(void *connection, void *arg)
{
    (void)arg;
    return poll(&(struct pollfd){PQsocket(connection), POLLIN, 0}, 1, 0) == 0;
}

/* Runs a statement with up to two parameters. Returns its result, for PQclear; or NULL with errno,
 * which is EINVAL if a parameter was at fault. */
static PGresult *query(weft_pool *pool, const char *sql, const char *first, const char *second)
{
    PGconn *connection = weft_pool_take(pool);
    if (!connection)
        return NULL;
    const char *values[] = {first, second};
    PGresult *result =
        PQexecParams(connection, sql, !!first + !!second, NULL, values, NULL, NULL, 0);
    if (PQstatus(connection) == CONNECTION_OK)
        weft_pool_give(pool, connection);
    else
        weft_pool_discard(pool, connection);
    if (PQresultStatus(result) == PGRES_TUPLES_OK || PQresultStatus(result) == PGRES_COMMAND_OK)
        return result;

    /* Error codes that begin with 22 are for bad data, and those with 23 for a broken rule. */
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    bool bad_data = code && (strncmp(code, "22", 2) == 0 || strncmp(code, "23", 2) == 0);
    if (!bad_data && weft_check() == 0)
        weft_log_error(logger, "%s", PQresultErrorMessage(result));
    PQclear(result);
    errno = bad_data ? EINVAL : EIO;
    return NULL;
}

weft_pool *shop_open_database(size_t limit)
{
    weft_pool *pool = weft_pool_create(&(struct weft_pool_options){
        .open = connect_database, .close = close_database, .check = is_alive, .limit = limit});
    const char *sql = "CREATE TABLE IF NOT EXISTS items (id serial PRIMARY KEY, name text NOT NULL,"
                      " price integer NOT NULL CHECK (price >= 0), picture bytea)";
    PGresult *result = pool ? query(pool, sql, NULL, NULL) : NULL;
    if (!result) {
        weft_pool_destroy(pool);
        return NULL;
    }
    PQclear(result);
    return pool;
}

/* Runs a statement that gives an item's id, name and price. With no row it fails with ENOENT. */
static json_t *query_item(struct shop *shop, const char *sql, const char *first, const char *second)
{
    PGresult *rows = query(shop->database, sql, first, second);
    if (!rows)
        return NULL;
    json_t *item = NULL;
    int error = PQntuples(rows) > 0 ? ENOMEM : ENOENT;
    if (PQntuples(rows) > 0)
        item =
            json_pack("{s:I, s:s, s:I}", "id", strtoll(PQgetvalue(rows, 0, 0), NULL, 10), "name",
                      PQgetvalue(rows, 0, 1), "price", strtoll(PQgetvalue(rows, 0, 2), NULL, 10));
    PQclear(rows);
    errno = error;
    return item;
}

static json_t *find_item(struct shop *shop, const char *id)
{
    return query_item(shop, "SELECT id, name, price FROM items WHERE id = $1", id, NULL);
}

/* ---- Answering ---- */

/* It takes over `value`. */
static int send_json(weft_http_request *request, int status, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    int result =
        text ? weft_http_respond(request, status, "application/json", text, strlen(text)) : -1;
    free(text);
    return result;
}

static int refuse(weft_http_request *request, int status, const char *why)
{
    return send_json(request, status, json_pack("{s:s}", "error", why));
}

/* After a failed query. For -1 the server chooses the status: 503 after a timeout, or else 500. */
static int refuse_or_fail(weft_http_request *request)
{
    if (errno == ENOENT)
        return refuse(request, 404, "there is no such item");
    return errno == EINVAL ? refuse(request, 400, "a number is malformed or out of range") : -1;
}

/* ---- The handlers ---- */

static int add_item(weft_http_request *request, void *shop)
{
    size_t size;
    const char *body = weft_http_body(request, &size), *name;
    if (!body)
        return -1;
    json_int_t price;
    json_t *given = json_loadb(body, size, JSON_REJECT_DUPLICATES, NULL);
    if (json_unpack(given, "{s:s, s:I}", "name", &name, "price", &price) < 0) {
        json_decref(given);
        return refuse(request, 400, "expected JSON with a name and a whole number as its price");
    }
    char digits[24];
    snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, price);
    json_t *item = query_item(
        shop, "INSERT INTO items (name, price) VALUES ($1, $2) RETURNING id, name, price", name,
        digits);
    json_decref(given);
    return item ? send_json(request, 201, item) : refuse_or_fail(request);
}

static int get_item(weft_http_request *request, void *shop)
{
    json_t *item = find_item(shop, weft_http_param(request, "id"));
    return item ? send_json(request, 200, item) : refuse_or_fail(request);
}

/* The supplier's answer, or JSON's null if it gives none in time. */
static json_t *ask_supplier(struct shop *shop, json_int_t id)
{
    char url[1024];
    snprintf(url, sizeof url, "%s/stock/%" JSON_INTEGER_FORMAT, shop->supplier, id);
    weft_scope scope = weft_timeout(SUPPLIER_TIMEOUT);
    weft_http_response *response = weft_http_fetch(shop->client, url, NULL);
    const char *body = response ? weft_http_response_body(response, NULL) : NULL;
    weft_scope_end(scope);

    json_t *stock = NULL;
    if (!body)
        weft_log_warn(logger, "%s: %m", url);
    else if (weft_http_response_status(response) == 200)
        stock = json_loads(body, JSON_DECODE_ANY, NULL);
    weft_http_response_close(response);
    return stock ? stock : json_null();
}

static int get_offer(weft_http_request *request, void *shop)
{
    json_t *item = find_item(shop, weft_http_param(request, "id"));
    if (!item)
        return refuse_or_fail(request);
    json_int_t id = json_integer_value(json_object_get(item, "id"));
    json_object_set_new(item, "stock", ask_supplier(shop, id));
    return send_json(request, 200, item);
}

/* The sleep stands for a query that is too slow. */
static int get_report(weft_http_request *request, void *arg)
{
    struct shop *shop = arg;
    const char *seconds = weft_http_query(request, "seconds");
    PGresult *rows =
        query(shop->database, "SELECT count(id) FROM pg_sleep($1) LEFT JOIN items ON true",
              seconds ? seconds : "0", NULL);
    if (!rows)
        return refuse_or_fail(request);
    json_t *report = json_pack("{s:I}", "items", strtoll(PQgetvalue(rows, 0, 0), NULL, 10));
    PQclear(rows);
    return send_json(request, 200, report);
}

/* Reads the rest of a part in PostgreSQL's text form for bytes: "\x", and two digits for each. */
static char *read_as_hex(weft_http_request *request, weft_upload *upload)
{
    char *text = weft_http_alloc(request, 2 * PICTURE_MAX + 3);
    if (!text)
        return NULL;
    char *end = stpcpy(text, "\\x");
    unsigned char piece[4096];
    ssize_t got;
    while ((got = weft_upload_read(upload, piece, sizeof piece)) > 0)
        for (ssize_t i = 0; i < got; i++)
            end += sprintf(end, "%02x", piece[i]);
    return got < 0 ? NULL : text;
}

static int add_picture(weft_http_request *request, void *shop)
{
    weft_upload *upload =
        weft_upload_open(request, &(struct weft_upload_options){.max_part_bytes = PICTURE_MAX});
    const struct weft_upload_part *part;
    int found = upload ? 1 : 0;
    while (found > 0 && (found = weft_upload_next(upload, &part)) > 0 &&
           strcmp(part->name, "picture") != 0)
        continue;
    if (found == 0)
        return refuse(request, 400, "expected a form with a file called picture");
    const char *picture = found > 0 ? read_as_hex(request, upload) : NULL;
    if (!picture)
        return -1;
    json_t *item =
        query_item(shop, "UPDATE items SET picture = $2 WHERE id = $1 RETURNING id, name, price",
                   weft_http_param(request, "id"), picture);
    return item ? send_json(request, 200, item) : refuse_or_fail(request);
}

weft_http_router *shop_routes(struct shop *shop)
{
    /* A read is of no use once its client has left. A change is better finished. */
    struct weft_http_route_options reading = {.cancel_on_leave = true};
    struct weft_http_route_options small = {.max_body = JSON_MAX};
    struct weft_http_route_options upload = {.max_body = 2 * PICTURE_MAX,
                                             .timeout = 60 * WEFT_SECOND};

    weft_http_router *router = weft_http_router_create();
    weft_http_route_with(router, "POST /items", add_item, shop, &small);
    weft_http_route_with(router, "GET /items/:id", get_item, shop, &reading);
    weft_http_route_with(router, "POST /items/:id/picture", add_picture, shop, &upload);
    weft_http_route_with(router, "GET /offers/:id", get_offer, shop, &reading);
    weft_http_route_with(router, "GET /report", get_report, shop, &reading);
    return router;
}
