/* Usage: libpq CONNECTION-STRING. Calls pg_sleep. */
#include "driver.h"

#include <err.h>
#include <libpq-fe.h>
#include <stdlib.h>

static const char *where;

static void *open_database(void)
{
    PGconn *database = PQconnectdb(where);
    if (PQstatus(database) != CONNECTION_OK)
        errx(1, "libpq: %s", PQerrorMessage(database));
    return database;
}

static int query(void *database, int ms)
{
    char text[64];
    snprintf(text, sizeof text, "select %d from pg_sleep(%d / 1000.0)", ms, ms);
    PGresult *result = PQexec(database, text);
    bool ok = PQresultStatus(result) == PGRES_TUPLES_OK;
    int answer = ok ? (int)strtol(PQgetvalue(result, 0, 0), NULL, 10) : FAILED;
    PQclear(result);
    return answer;
}

static void close_database(void *database)
{
    PQfinish(database);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: libpq CONNECTION-STRING");
    where = argv[1];
    return drive(&(struct client){"libpq", 50, NULL, open_database, query, close_database, false});
}
