/* The calls of one connection by their ids: a hash table with a list in each bucket.
 *
 * An entry is a field of its call, so a call needs no memory for it. A tree of <search.h> in its
 * place took a fifth of all the instructions of a small call. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/random.h>

struct rpc_entry {
    uint64_t id; /* two entries may have the same one */
    LIST_ENTRY(rpc_entry) link;
};

LIST_HEAD(rpc_bucket, rpc_entry);

/* All zeros is an empty table. Its owner frees `buckets`. */
struct rpc_table {
    struct rpc_bucket *buckets;
    size_t size, count; /* of the buckets, which is a power of two, and of the entries */
    uint64_t factor;    /* random and odd, so that a peer cannot choose ids that share a bucket */
};

/* The top bits of the product choose the bucket. */
static inline struct rpc_bucket *rpc_bucket_of(const struct rpc_table *table, uint64_t id)
{
    return &table->buckets[id * table->factor >> (__builtin_clzl(table->size) + 1)];
}

static inline struct rpc_entry *rpc_table_find(const struct rpc_table *table, uint64_t id)
{
    struct rpc_entry *entry = table->count > 0 ? LIST_FIRST(rpc_bucket_of(table, id)) : NULL;
    while (entry && entry->id != id)
        entry = LIST_NEXT(entry, link);
    return entry;
}

static inline void rpc_table_remove(struct rpc_table *table, struct rpc_entry *entry)
{
    LIST_REMOVE(entry, link);
    table->count--;
}

/* Errors: ENOMEM. */
static inline int rpc_table_add(struct rpc_table *table, struct rpc_entry *entry)
{
    if (table->count == table->size) {
        struct rpc_table larger = {.size = table->size ? 2 * table->size : 16};
        larger.factor = 0x9e3779b97f4a7c15; /* in case the kernel has no random bytes yet */
        if (getrandom(&larger.factor, sizeof larger.factor, GRND_NONBLOCK) > 0)
            larger.factor |= 1;
        larger.buckets = calloc(larger.size, sizeof *larger.buckets);
        if (!larger.buckets)
            return -1;
        for (size_t i = 0; i < table->size; i++)
            for (struct rpc_entry *moved; (moved = LIST_FIRST(&table->buckets[i]));) {
                rpc_table_remove(table, moved);
                rpc_table_add(&larger, moved);
            }
        free(table->buckets);
        *table = larger;
    }
    struct rpc_bucket *bucket = rpc_bucket_of(table, entry->id);
    LIST_INSERT_HEAD(bucket, entry, link);
    table->count++;
    return 0;
}
