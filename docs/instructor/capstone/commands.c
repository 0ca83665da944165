/* The store and the commands. `lock` guards everything here, and only BLPOP releases it midway. */
#include "kv.h"

#include <limits.h>
#include <poll.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { OVERHEAD = 32, DAY_SECONDS = 86400 };

/* A key. One that holds a string has exactly one value. */
struct record {
    struct string *key;
    bool is_list;
    STAILQ_HEAD(, string) values;
    long length;
    size_t cost;       /* what it counts for the data limit */
    weft_time expires; /* or WEFT_FOREVER, and then it is not in `expiring` */
    LIST_ENTRY(record) link;
};

/* A client in BLPOP. It lives on the stack of that client's fiber. */
struct waiter {
    TAILQ_ENTRY(waiter) link;
    struct client *client;
    weft_fiber *fiber;
    struct string *element; /* whoever sets this also takes the waiter out of `waiters` */
};

static weft_mutex *lock;
static void *records; /* a balanced tree of libc's, so no choice of keys can make it slow */
static long record_count, waiter_count;
static size_t total_cost;
static LIST_HEAD(, record) expiring;
static TAILQ_HEAD(, waiter) waiters = TAILQ_HEAD_INITIALIZER(waiters);

static int compare_strings(const struct string *a, const struct string *b)
{
    return a->size == b->size ? memcmp(a->data, b->data, a->size) : a->size < b->size ? -1 : 1;
}

static int compare_records(const void *a, const void *b)
{
    return compare_strings(((const struct record *)a)->key, ((const struct record *)b)->key);
}

static size_t cost_of(const struct string *string)
{
    return string->size + OVERHEAD;
}

static void set_expiry(struct record *record, weft_time expires)
{
    if (record->expires != WEFT_FOREVER)
        LIST_REMOVE(record, link);
    record->expires = expires;
    if (expires != WEFT_FOREVER)
        LIST_INSERT_HEAD(&expiring, record, link);
}

/* Moves the string from *owner to the end of the record. */
static void push_value(struct record *record, struct string **owner)
{
    STAILQ_INSERT_TAIL(&record->values, *owner, link);
    record->length++;
    record->cost += cost_of(*owner);
    total_cost += cost_of(*owner);
    *owner = NULL;
}

static struct string *pop_value(struct record *record)
{
    struct string *value = STAILQ_FIRST(&record->values);
    STAILQ_REMOVE_HEAD(&record->values, link);
    record->length--;
    record->cost -= cost_of(value);
    total_cost -= cost_of(value);
    return value;
}

static void remove_record(struct record *record)
{
    while (record->length > 0)
        free(pop_value(record));
    set_expiry(record, WEFT_FOREVER);
    tdelete(record, &records, compare_records);
    record_count--;
    total_cost -= record->cost;
    free(record->key);
    free(record);
}

static struct record *find(struct string *key)
{
    struct record **found = tfind(&(struct record){.key = key}, &records, compare_records);
    struct record *record = found ? *found : NULL;
    if (record && record->expires <= weft_now()) {
        remove_record(record);
        return NULL;
    }
    return record;
}

/* Checks that `added` more bytes fit once `freed` bytes are gone. Returns `record`, or a new one
 * for the request's key if that is NULL. If they do not fit, it replies with an error and returns
 * NULL.
 */
static struct record *make_room(struct client *client, struct record *record, size_t added,
                                size_t freed)
{
    struct string *key = client->arguments[1];
    if (total_cost - freed + added + (record ? 0 : cost_of(key)) > DATA_SIZE_MAX) {
        reply_line(client, "-OOM the data would be over 64 MiB");
        return NULL;
    }
    if (record)
        return record;
    if ((record = malloc(sizeof *record)))
        *record = (struct record){.key = key, .cost = cost_of(key), .expires = WEFT_FOREVER};
    if (!record || !tsearch(record, &records, compare_records)) {
        free(record);
        reply_line(client, "-OOM there is no memory for the key");
        return NULL;
    }
    STAILQ_INIT(&record->values);
    client->arguments[1] = NULL;
    record_count++;
    total_cost += record->cost;
    return record;
}

/* Makes the string in *owner the key's only value. It fails as make_room does. */
static struct record *store_string(struct client *client, struct record *record,
                                   struct string **owner)
{
    record = make_room(client, record, cost_of(*owner),
                       record ? record->cost - cost_of(record->key) : 0);
    if (!record)
        return NULL;
    while (record->length > 0)
        free(pop_value(record));
    record->is_list = false;
    push_value(record, owner);
    return record;
}

static bool is_word(const struct string *string, const char *word)
{
    return string->size == strlen(word) && strcasecmp(string->data, word) == 0;
}

/* The string is an integer if printing the number gives the same string again. */
static bool parse_integer(const struct string *string, long long *number)
{
    char again[24];
    *number = strtoll(string->data, NULL, 10);
    snprintf(again, sizeof again, "%lld", *number);
    return is_word(string, again);
}

/* Each command gets the record of its key, if it has a key and that exists. */

static void ping(struct client *client, struct record *record)
{
    (void)record;
    reply_line(client, "+PONG");
}

static void echo(struct client *client, struct record *record)
{
    (void)record;
    reply_string(client, client->arguments[1]);
}

static void quit(struct client *client, struct record *record)
{
    (void)record;
    reply_line(client, "+OK");
    client->done = true;
}

static void info(struct client *client, struct record *record)
{
    (void)record;
    char text[48];
    reply_number(client, '$', snprintf(text, sizeof text, "blocked_clients:%ld\r\n", waiter_count));
    reply_line(client, text);
}

static void dbsize(struct client *client, struct record *record)
{
    (void)record;
    reply_number(client, ':', record_count);
}

static void set(struct client *client, struct record *record)
{
    long long ms = 0;
    if (client->count > 3 &&
        !(client->count == 5 && is_word(client->arguments[3], "PX") &&
          parse_integer(client->arguments[4], &ms) && ms >= 1 && ms <= DAY_SECONDS * 1000)) {
        reply_line(client, "-ERR after the value only PX may follow, with 1 to 86400000");
    } else if ((record = store_string(client, record, &client->arguments[2]))) {
        set_expiry(record, ms ? weft_after(ms * WEFT_MS) : WEFT_FOREVER);
        reply_line(client, "+OK");
    }
}

static void get(struct client *client, struct record *record)
{
    reply_string(client, record ? STAILQ_FIRST(&record->values) : NULL);
}

static void incr(struct client *client, struct record *record)
{
    long long number = 0;
    if (record && (!parse_integer(STAILQ_FIRST(&record->values), &number) || number == LLONG_MAX)) {
        reply_line(client, "-ERR the value is no integer, or would overflow");
        return;
    }
    char text[24];
    struct string *value = string_create(text, snprintf(text, sizeof text, "%lld", number + 1));
    if (!value)
        reply_line(client, "-OOM there is no memory for the value");
    else if (store_string(client, record, &value))
        reply_number(client, ':', number + 1);
    free(value);
}

static void del(struct client *client, struct record *record)
{
    int removed = 0;
    for (int i = 1; i < client->count; i++) {
        if ((record = find(client->arguments[i]))) {
            remove_record(record);
            removed++;
        }
    }
    reply_number(client, ':', removed);
}

static bool has_left(struct client *client)
{
    return poll(&(struct pollfd){weft_io_fd(client->io), POLLRDHUP, 0}, 1, 0) > 0;
}

static void remove_waiter(struct waiter *waiter)
{
    TAILQ_REMOVE(&waiters, waiter, link);
    waiter_count--;
}

/* The push hands each element over itself, so no later client can take it first. One list for all
 * keys is simple, but a push then looks at every waiter. */
static void serve_waiters(struct record *record)
{
    struct waiter *next = TAILQ_FIRST(&waiters);
    while (next && record->length > 0) {
        struct waiter *waiter = next;
        next = TAILQ_NEXT(waiter, link);
        if (compare_strings(waiter->client->arguments[1], record->key) || has_left(waiter->client))
            continue;
        waiter->element = pop_value(record);
        remove_waiter(waiter);
        weft_wake(waiter->fiber); /* it cannot end meanwhile, because it needs the lock first */
    }
    if (record->length == 0)
        remove_record(record);
}

static void rpush(struct client *client, struct record *record)
{
    size_t added = 0;
    for (int i = 2; i < client->count; i++)
        added += cost_of(client->arguments[i]);
    if (!(record = make_room(client, record, added, 0)))
        return;
    record->is_list = true;
    for (int i = 2; i < client->count; i++)
        push_value(record, &client->arguments[i]);
    reply_number(client, ':', record->length);
    serve_waiters(record);
}

static struct string *pop_element(struct record *record)
{
    struct string *element = pop_value(record);
    if (record->length == 0)
        remove_record(record);
    return element;
}

static void lpop(struct client *client, struct record *record)
{
    struct string *element = record ? pop_element(record) : NULL;
    reply_string(client, element);
    free(element);
}

/* What weft_park returns does not matter. Only `element`, read under the lock, says whether a push
 * came before the timeout. A parked fiber cannot also watch its socket, so it looks each second. */
static struct string *wait_for_element(struct client *client, weft_time end)
{
    struct waiter waiter = {.client = client, .fiber = weft_self()};
    TAILQ_INSERT_TAIL(&waiters, &waiter, link);
    waiter_count++;
    while (!waiter.element && weft_now() < end && !has_left(client)) {
        weft_mutex_unlock(lock);
        weft_scope scope = weft_deadline(MIN(end, weft_after(WEFT_SECOND)));
        weft_park();
        weft_scope_end(scope);
        weft_mutex_lock(lock);
    }
    if (!waiter.element)
        remove_waiter(&waiter);
    return waiter.element;
}

static void blpop(struct client *client, struct record *record)
{
    struct string *text = client->arguments[2];
    char *rest;
    double seconds = strtod(text->data, &rest);
    if (!text->size || rest != text->data + text->size ||
        !(seconds >= 0 && seconds <= DAY_SECONDS)) {
        reply_line(client, "-ERR the timeout is a number of seconds from 0 to 86400");
        return;
    }
    weft_time end = seconds > 0 ? weft_after((weft_time)(seconds * WEFT_SECOND)) : WEFT_FOREVER;
    struct string *element = record ? pop_element(record) : wait_for_element(client, end);
    reply_number(client, '*', element ? 2 : -1);
    if (element) {
        reply_string(client, client->arguments[1]);
        reply_string(client, element);
    }
    free(element);
}

static const struct command {
    const char *name;
    void (*run)(struct client *client, struct record *record);
    int count_min, count_max; /* of arguments, with the name */
    enum { NO_KEY, ANY_KEY, STRING_KEY, LIST_KEY } key;
} commands[] = {
    {"GET", get, 2, 2, STRING_KEY},
    {"SET", set, 3, 5, ANY_KEY},
    {"INCR", incr, 2, 2, STRING_KEY},
    {"DEL", del, 2, ARGUMENTS_MAX, NO_KEY},
    {"RPUSH", rpush, 3, ARGUMENTS_MAX, LIST_KEY},
    {"LPOP", lpop, 2, 2, LIST_KEY},
    {"BLPOP", blpop, 3, 3, LIST_KEY},
    {"PING", ping, 1, 1, NO_KEY},
    {"ECHO", echo, 2, 2, NO_KEY},
    {"QUIT", quit, 1, 1, NO_KEY},
    {"INFO", info, 1, 1, NO_KEY},
    {"DBSIZE", dbsize, 1, 1, NO_KEY},
    {0},
};

void command_run(struct client *client)
{
    const struct command *command = commands;
    while (command->name && !is_word(client->arguments[0], command->name))
        command++;
    if (client->count < command->count_min || client->count > command->count_max) {
        reply_line(client,
                   command->name ? "-ERR wrong number of arguments" : "-ERR unknown command");
        return;
    }
    if (command->run == blpop)
        replies_send(client);

    weft_mutex_lock(lock);
    struct record *record = command->key == NO_KEY ? NULL : find(client->arguments[1]);
    if (record && command->key != ANY_KEY && record->is_list != (command->key == LIST_KEY))
        reply_line(client, "-WRONGTYPE the key holds another kind of value");
    else
        command->run(client, record);
    weft_mutex_unlock(lock);
}

/* This looks at every key that has an expiry. With very many of them, a heap would be better. */
static void remove_expired_keys(void *unused)
{
    (void)unused;
    while (weft_sleep(250 * WEFT_MS) == 0) {
        weft_mutex_lock(lock);
        weft_time now = weft_now();
        for (struct record *record = LIST_FIRST(&expiring), *next; record; record = next) {
            next = LIST_NEXT(record, link);
            if (record->expires <= now)
                remove_record(record);
        }
        weft_mutex_unlock(lock);
    }
}

bool store_open(void)
{
    lock = weft_mutex_create();
    weft_fiber *fiber = lock ? weft_spawn(remove_expired_keys, NULL) : NULL;
    return fiber && weft_detach(fiber) == 0;
}
