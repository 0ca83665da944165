/* Fiber-local storage. A fiber seldom has more than a few values, so they are a list, and one
 * that has none pays nothing. */
#include <stdlib.h>
#include <weft/internal/fiber.h>
#include <weft/local.h>

struct local {
    struct cleanup cleanup;
    struct local *next;
    int key;
    void *value;
};

static struct spinlock keys_lock; /* held to add a key */
static void (*destructors[WEFT_LOCAL_KEYS_MAX])(void *);
static atomic_int key_count;

int weft_local_create(void (*destructor)(void *))
{
    spin_lock(&keys_lock);
    int key = key_count;
    if (key < WEFT_LOCAL_KEYS_MAX) {
        destructors[key] = destructor;
        key_count++;
    }
    spin_unlock(&keys_lock);
    return key < WEFT_LOCAL_KEYS_MAX ? key : errno_result(EAGAIN);
}

static struct local *find(const weft_fiber *self, int key)
{
    struct local *local = self->locals;
    while (local && local->key != key)
        local = local->next;
    return local;
}

static void destroy(struct cleanup *cleanup)
{
    /* Cleanups and values are both newest first, so this one is at the head. */
    struct local *local = container_of(cleanup, struct local, cleanup);
    weft_self()->locals = local->next;
    if (local->value && destructors[local->key])
        destructors[local->key](local->value);
    free(local);
}

int weft_local_set(int key, void *value)
{
    weft_fiber *self = fiber_self("weft_local_set");
    if (key < 0 || key >= key_count)
        return errno_result(EINVAL);
    struct local *local = find(self, key);
    if (!local) {
        local = malloc(sizeof *local);
        if (!local)
            return -1;
        *local = (struct local){.cleanup.run = destroy, .next = self->locals, .key = key};
        self->locals = local;
        fiber_add_cleanup(self, &local->cleanup);
    }
    local->value = value;
    return 0;
}

void *weft_local_get(int key)
{
    struct local *local = find(fiber_self("weft_local_get"), key);
    return local ? local->value : NULL;
}
