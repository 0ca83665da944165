/* Atomic operations, and the store buffer that shows a missing fence.
 *
 * A CPU keeps its stores in a buffer for a while, and runs later loads meanwhile. So after
 *
 *     thread 0: x = 1; load y          thread 1: y = 1; load x
 *
 * both loads can give 0. Here a store that is weaker than seq_cst may wait in its thread's buffer.
 * The buffer drains in order, at a seq_cst store or fence, a read-modify-write or a call to libc.
 *
 * We write the new value to memory at once, and keep the old value for other threads to load.
 * The other way round, a late write could land in a stack frame that is by then used for
 * something else. */
#include "races.h"

enum { BUFFER_SIZE = 16, STALE_LOADS_MAX = 4 };

typedef unsigned __int128 value;

static struct buffer {
    int count, stale_loads;
    struct store {
        const char *address;
        size_t size;
        value old;
    } stores[BUFFER_SIZE];
} buffers[THREADS_MAX];

static value peek(const void *address, size_t size)
{
    value result = 0;
    memcpy(&result, address, size); /* little-endian */
    return result;
}

static void drain(struct buffer *buffer, int count)
{
    buffer->count -= count;
    buffer->stale_loads = 0;
    memmove(buffer->stores, buffer->stores + count, buffer->count * sizeof *buffer->stores);
}

bool has_buffered_stores(void)
{
    return buffers[self->id].count > 0;
}

void drain_store_buffer(void)
{
    drain(&buffers[self->id], buffers[self->id].count);
}

/* Finds the oldest store to these bytes in another thread's buffer. Only one buffer can have any,
 * since a store first drains those of the other threads. */
static struct store *find_store(const char *address, size_t size, struct buffer **buffer)
{
    for (int thread = 0; thread < run->thread_count; thread++) {
        *buffer = &buffers[thread];
        for (int i = 0; thread != self->id && i < (*buffer)->count; i++) {
            struct store *store = &(*buffer)->stores[i];
            if (store->address < address + size && address < store->address + store->size)
                return store;
        }
    }
    return NULL;
}

void drain_stores_to(const void *address, size_t size)
{
    struct buffer *buffer;
    for (struct store *store; (store = find_store(address, size, &buffer));)
        drain(buffer, store - buffer->stores + 1);
}

static bool acquires(int order)
{
    return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
}

static bool releases(int order)
{
    return order >= __ATOMIC_RELEASE;
}

/* A relaxed load orders nothing until an acquire fence follows it. */
static void order_load(const void *address, int order)
{
    join_clock(acquires(order) ? &self->clock : &self->for_acquire_fence,
               &sync_object(address)->clock);
}

/* A relaxed store passes on only what came before the last release fence. */
static void order_store(const void *address, int order)
{
    if (releases(order))
        release(address);
    else
        join_clock(&sync_object(address)->clock, &self->at_release_fence);
}

static void begin_atomic(place at, const void *address, const char *verb)
{
    self->call = NULL;
    step(at, SYNC_STEP);
    check_not_freed(address, verb);
}

static value load(place at, const void *address, size_t size, int order)
{
    if (!self)
        return peek(address, size);
    begin_atomic(at, address, "reads");
    order_load(address, order);

    struct buffer *buffer;
    struct store *store = find_store(address, size, &buffer);
    if (store && store->address == address && store->size == size &&
        buffer->stale_loads++ < STALE_LOADS_MAX) {
        if (store->old != peek(address, size))
            trace("loads the old value at", true);
        return store->old;
    }
    drain_stores_to(address, size);
    return peek(address, size);
}

static void store(place at, void *address, size_t size, value new, int order)
{
    if (self) {
        begin_atomic(at, address, "writes");
        drain_stores_to(address, size);
        order_store(address, order);
        if (new != peek(address, size))
            made_progress();

        /* Stores leave the buffer in order, so one that waits holds back the later ones. */
        struct buffer *buffer = &buffers[self->id];
        if (order == __ATOMIC_SEQ_CST || buffer->count == BUFFER_SIZE) {
            drain_store_buffer();
        } else if (buffer->count || choose(DELAY_STORE, 2)) {
            trace("keeps in its store buffer", buffer->count == 0);
            buffer->stores[buffer->count++] = (struct store){address, size, peek(address, size)};
        }
    }
    memcpy(address, &new, size);
}

/* The two halves of a read-modify-write. No other thread runs between them. */
static value begin_update(place at, void *address, size_t size)
{
    if (self) {
        begin_atomic(at, address, "writes");
        drain_store_buffer();
        drain_stores_to(address, size);
    }
    return peek(address, size);
}

static void end_update(void *address, size_t size, value new, int order)
{
    if (self) {
        order_load(address, order);
        order_store(address, order);
        if (new != peek(address, size))
            made_progress();
    }
    memcpy(address, &new, size);
}

static value compare_exchange(place at, void *address, size_t size, value expected, value new,
                              int order, int failure_order)
{
    value old = begin_update(at, address, size);
    if (old == expected)
        end_update(address, size, new, order);
    else if (self)
        order_load(address, failure_order);
    return old;
}

/* What the compiler calls. */

void __tsan_atomic_thread_fence(int order)
{
    if (!self)
        return;
    begin_atomic(CALLER, NULL, NULL);
    if (order == __ATOMIC_SEQ_CST)
        drain_store_buffer();
    if (acquires(order))
        join_clock(&self->clock, &self->for_acquire_fence);
    if (releases(order)) {
        self->at_release_fence = self->clock;
        self->clock.of[self->id]++;
    }
}

void __tsan_atomic_signal_fence(int order)
{
    (void)order;
}

/* GCC adds flags above an order's low bits, for the __sync builtins and for lock elision. */
#define ORDER(order) ((order)&7)

#define UPDATE(bits, type, name, result)                                                           \
    type __tsan_atomic##bits##_##name(type *address, type operand, int order)                      \
    {                                                                                              \
        type old = begin_update(CALLER, address, sizeof old);                                      \
        end_update(address, sizeof old, (type)(result), ORDER(order));                             \
        return old;                                                                                \
    }

#define COMPARE_EXCHANGE(bits, type, name)                                                         \
    int __tsan_atomic##bits##_##name(type *address, type *expected, type new, int order, int fail) \
    {                                                                                              \
        type wanted = *expected;                                                                   \
        type old = compare_exchange(CALLER, address, sizeof old, wanted, new, ORDER(order), fail); \
        if (old != wanted)                                                                         \
            *expected = old;                                                                       \
        return old == wanted;                                                                      \
    }

#define ATOMICS(bits, type)                                                                        \
    type __tsan_atomic##bits##_load(const type *address, int order)                                \
    {                                                                                              \
        return load(CALLER, address, sizeof(type), ORDER(order));                                  \
    }                                                                                              \
    void __tsan_atomic##bits##_store(type *address, type new, int order)                           \
    {                                                                                              \
        store(CALLER, address, sizeof new, new, ORDER(order));                                     \
    }                                                                                              \
    type __tsan_atomic##bits##_compare_exchange_val(type *address, type wanted, type new,          \
                                                    int order, int fail)                           \
    {                                                                                              \
        return compare_exchange(CALLER, address, sizeof new, wanted, new, ORDER(order), fail);     \
    }                                                                                              \
    COMPARE_EXCHANGE(bits, type, compare_exchange_strong)                                          \
    COMPARE_EXCHANGE(bits, type, compare_exchange_weak)                                            \
    UPDATE(bits, type, exchange, operand)                                                          \
    UPDATE(bits, type, fetch_add, old + operand)                                                   \
    UPDATE(bits, type, fetch_sub, old - operand)                                                   \
    UPDATE(bits, type, fetch_and, (old & operand))                                                 \
    UPDATE(bits, type, fetch_or, old | operand)                                                    \
    UPDATE(bits, type, fetch_xor, old ^ operand)                                                   \
    UPDATE(bits, type, fetch_nand, ~(old & operand))

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)
ATOMICS(128, value)
