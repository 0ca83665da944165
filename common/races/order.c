/* Finds data races: two threads touch the same bytes, one of them writes, and neither access
 * happens before the other.
 *
 * "Happens before" is kept with vector clocks. A thread counts its own releases (unlocks, release
 * stores and the like), and the count is its epoch. A release copies all that the thread knows into
 * the lock or the atomic, and an acquire copies it out. An old access happens before this one if we
 * have learnt of the epoch in which it was made.
 *
 * Only threads count, so fibers need no annotations. Two fibers on one thread are in order, and a
 * fiber that moves to another thread must pass through a lock or an atomic, like any other data. */
#include "races.h"

enum { BUCKETS = 2048 };

/* The latest access of one thread to some bytes of a word. */
struct access {
    struct access *next;
    place at;
    uint32_t epoch;
    uint8_t thread, bytes; /* one bit for each byte */
    bool write;
};

/* What is known about 8 bytes of the program's memory. */
struct word {
    struct word *next;
    uintptr_t index;
    struct access *accesses;
    struct sync_object **objects; /* one for each byte, or NULL if the word has none */
};

static struct word *buckets[BUCKETS];

static struct word *find_word(uintptr_t address, bool create)
{
    uintptr_t index = address / 8;
    struct word **bucket = &buckets[index % (BUCKETS - 1)], *word = *bucket;
    while (word && word->index != index)
        word = word->next;
    if (!word && create) {
        word = own_memory(sizeof *word);
        *word = (struct word){.next = *bucket, .index = index};
        *bucket = word;
    }
    return word;
}

struct sync_object *sync_object(const void *address)
{
    struct word *word = find_word((uintptr_t)address, true);
    if (!word->objects)
        word->objects = own_memory(8 * sizeof *word->objects);
    struct sync_object **object = &word->objects[(uintptr_t)address % 8];
    if (!*object)
        *object = own_memory(sizeof **object);
    return *object;
}

void join_clock(struct vector_clock *into, const struct vector_clock *from)
{
    for (int i = 0; i < run->thread_count; i++)
        if (into->of[i] < from->of[i])
            into->of[i] = from->of[i];
}

void acquire(const void *address)
{
    join_clock(&self->clock, &sync_object(address)->clock);
}

void release(const void *address)
{
    join_clock(&sync_object(address)->clock, &self->clock);
    self->clock.of[self->id]++;
}

/* Compares an access with the earlier ones. Returns the record that it can replace, if any. */
static struct access *check_word(struct word *word, uint8_t bytes, bool write, const char *verb)
{
    struct access *same = NULL;
    for (struct access *old = word->accesses; old; old = old->next) {
        if (old->thread == self->id && old->bytes == bytes && old->write == write)
            same = old;
        if ((old->bytes & bytes) && (old->write || write) &&
            old->epoch > self->clock.of[old->thread]) {
            run->culprits[0] =
                (struct event){old->at, old->write ? "writes" : "reads", old->thread, false};
            run->culprits[1] = (struct event){self->at, verb, self->id, false};
            finish(DATA_RACE, "threads %d and %d touch the same memory, and nothing orders them",
                   old->thread, self->id);
        }
    }
    return same;
}

/* To free memory is to write to all of it. */
void check_free(const void *block, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 8) {
        struct word *word = find_word((uintptr_t)block + offset, false);
        if (word)
            check_word(word, 0xff, true, "frees");
    }
}

static void access_word(uintptr_t address, size_t size, bool write)
{
    struct word *word = find_word(address, true);
    uint8_t bytes = ((1U << size) - 1) << address % 8;

    /* Code that uses the __sync builtins has no atomic load, and reads plainly in its place. */
    if (!write && word->objects && word->objects[address % 8]) {
        drain_stores_to((void *)address, size);
        join_clock(&self->for_acquire_fence, &word->objects[address % 8]->clock);
    }

    struct access *record = check_word(word, bytes, write, write ? "writes" : "reads");
    if (!record) {
        record = own_memory(sizeof *record);
        *record = (struct access){word->accesses, .thread = self->id, .bytes = bytes, write};
        word->accesses = record;
    }
    record->at = self->at;
    record->epoch = self->clock.of[self->id];
}

static void plain_access(place at, const void *start, size_t size, bool write)
{
    if (!self)
        return;
    self->call = NULL;
    step(at, PLAIN_STEP);
    check_not_freed(start, write ? "writes" : "reads");
    for (uintptr_t address = (uintptr_t)start, end = address + size; address < end;) {
        size_t rest_of_word = 8 - address % 8;
        size_t part = end - address < rest_of_word ? end - address : rest_of_word;
        access_word(address, part, write);
        address += part;
    }
    if (write)
        made_progress();
}

/* What the compiler calls. */

#define ACCESS(name, size, write)                                                                  \
    void __tsan_##name(void *address)                                                              \
    {                                                                                              \
        plain_access(CALLER, address, size, write);                                                \
    }

#define ACCESSES(size)                                                                             \
    ACCESS(read##size, size, false)                                                                \
    ACCESS(write##size, size, true)                                                                \
    ACCESS(unaligned_read##size, size, false)                                                      \
    ACCESS(unaligned_write##size, size, true)

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

void __tsan_read_range(void *address, size_t size)
{
    plain_access(CALLER, address, size, false);
}

void __tsan_write_range(void *address, size_t size)
{
    plain_access(CALLER, address, size, true);
}

/* The linker sends the program's memcpy here. Clang 16 and later use the __tsan_ names. */
static void *copy_memory(void *to, const void *from, size_t size)
{
    plain_access(CALLER, from, size, false);
    plain_access(CALLER, to, size, true);
    return memmove(to, from, size);
}

static void *fill_memory(void *to, int byte, size_t size)
{
    plain_access(CALLER, to, size, true);
    return memset(to, byte, size);
}

__typeof__(copy_memory) __tsan_memcpy __attribute__((alias("copy_memory")));
__typeof__(copy_memory) __tsan_memmove __attribute__((alias("copy_memory")));
__typeof__(fill_memory) __tsan_memset __attribute__((alias("fill_memory")));
__typeof__(copy_memory) __wrap_memcpy __attribute__((alias("copy_memory")));
__typeof__(copy_memory) __wrap_memmove __attribute__((alias("copy_memory")));
__typeof__(fill_memory) __wrap_memset __attribute__((alias("fill_memory")));

/* Calls and fiber switches do not matter here. */
#define IGNORED(name)                                                                              \
    void *__tsan_##name(void)                                                                      \
    {                                                                                              \
        return NULL;                                                                               \
    }

IGNORED(init)
IGNORED(func_entry)
IGNORED(func_exit)
IGNORED(ignore_thread_begin)
IGNORED(ignore_thread_end)
IGNORED(vptr_read)
IGNORED(vptr_update)
IGNORED(create_fiber)
IGNORED(destroy_fiber)
IGNORED(get_current_fiber)
IGNORED(switch_to_fiber)
