/* malloc and mmap for a run. They hand out addresses in order from a fixed start, and never reuse
 * one. So a seed gives the same addresses every time, which matters to a program that hashes them.
 * A new block has no history that could look like a data race, and a freed one stays known. */
#include "races.h"

#include <malloc.h>
#include <sys/mman.h>

#define GIB ((size_t)1 << 30)
#define HEAP ((char *)(64 * GIB)) /* low enough for a CPU with 39-bit addresses */
#define HEAP_SIZE GIB
#define OWN_SIZE GIB

enum { GRAIN = 16 };

/* It stands just before each block. */
struct header {
    uint32_t size;
    int freed_by;
    place freed_at;
};

/* One byte for each grain of the heap. */
static enum __attribute__((packed)) { IN_USE, FREED_FIRST, FREED_REST } * grains;

static char *heap_next, *own_next, *own_end, *map_next;

/* glibc's allocator, for memory from before the run. dlsym itself allocates, so REAL won't do. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

void heap_start(void)
{
    size_t size = HEAP_SIZE + HEAP_SIZE / GRAIN + OWN_SIZE;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (mmap(HEAP, size, PROT_READ | PROT_WRITE, flags, -1, 0) != HEAP)
        finish(CRASH, "the interleaver cannot map its heap at %p", (void *)HEAP);
    heap_next = HEAP;
    grains = (void *)(HEAP + HEAP_SIZE);
    own_next = (char *)grains + HEAP_SIZE / GRAIN;
    own_end = map_next = HEAP + size;
}

static uintptr_t round_up(uintptr_t number, size_t unit)
{
    return (number + unit - 1) / unit * unit;
}

/* Zeroed memory for the interleaver's own records. */
void *own_memory(size_t size)
{
    own_next += round_up(size, 8);
    if (own_next > own_end)
        finish(CRASH, "the run touches more memory than the interleaver can follow");
    return own_next - round_up(size, 8);
}

static bool is_ours(const void *address)
{
    return (uintptr_t)address - (uintptr_t)HEAP < HEAP_SIZE && grains;
}

static struct header *header_of(const void *block)
{
    return (struct header *)block - 1;
}

void check_not_freed(const void *address, const char *access)
{
    size_t grain = ((uintptr_t)address - (uintptr_t)HEAP) / GRAIN;
    if (!is_ours(address) || grains[grain] == IN_USE)
        return;
    while (grains[grain] != FREED_FIRST)
        grain--;
    const struct header *header = header_of(HEAP + grain * GRAIN);
    run->culprits[0] = (struct event){header->freed_at, "frees", header->freed_by, false};
    run->culprits[1] = (struct event){self->at, access, self->id, false};
    finish(USE_AFTER_FREE, "thread %d uses a block of %u bytes that thread %d has freed", self->id,
           header->size, header->freed_by);
}

static void *allocate(size_t alignment, size_t size)
{
    uintptr_t start = (uintptr_t)heap_next + sizeof(struct header);
    char *block = (char *)round_up(start, alignment > GRAIN ? alignment : GRAIN);
    if (size > HEAP_SIZE || alignment > HEAP_SIZE || block + size >= HEAP + HEAP_SIZE) {
        errno = ENOMEM;
        return NULL;
    }
    header_of(block)->size = size;
    heap_next = block + (size ? size : 1);
    return block;
}

static void free_at(place at, void *block)
{
    if (!is_ours(block)) {
        __libc_free(block);
        return;
    }
    if (!self)
        return;
    /* Not a step: libc also frees, and may hold one of its own locks while it does. */
    place latest_step = self->at;
    self->at = at;
    check_not_freed(block, "frees");
    struct header *header = header_of(block);
    check_free(block, header->size);
    self->at = latest_step;

    header->freed_by = self->id;
    header->freed_at = at;
    size_t first = ((char *)block - HEAP) / GRAIN;
    memset(&grains[first], FREED_REST, round_up(header->size, GRAIN) / GRAIN);
    grains[first] = FREED_FIRST;
}

void *malloc(size_t size)
{
    if (!self)
        return __libc_malloc(size);
    /* Real memory is seldom zero, so code that forgets to set a field should not pass here. */
    void *block = allocate(GRAIN, size);
    return block ? memset(block, 0xa5, size < 1024 ? size : 1024) : NULL;
}

void *calloc(size_t count, size_t size)
{
    if (!self)
        return __libc_calloc(count, size);
    size_t total;
    return allocate(GRAIN, __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

void *memalign(size_t alignment, size_t size)
{
    return self ? allocate(alignment, size) : __libc_memalign(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}

size_t malloc_usable_size(void *block)
{
    return is_ours(block) ? header_of(block)->size : REAL(malloc_usable_size)(block);
}

void *realloc(void *old, size_t size)
{
    if (!self && !is_ours(old))
        return __libc_realloc(old, size);
    void *block = malloc(size);
    if (block && old) {
        size_t old_size = malloc_usable_size(old);
        memcpy(block, old, old_size < size ? old_size : size);
        free_at(CALLER, old);
    }
    return block;
}

void free(void *block)
{
    free_at(CALLER, block);
}

void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (!self || hint)
        return REAL(mmap)(hint, size, protection, flags, fd, offset);
    void *memory = REAL(mmap)(map_next, size, protection, flags, fd, offset);
    if (memory != MAP_FAILED)
        map_next += round_up(size, 65536); /* the largest page size */
    return memory;
}

void *mmap64(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
    __attribute__((alias("mmap")));
