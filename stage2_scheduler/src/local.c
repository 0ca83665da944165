/* Fiber-local storage. A fiber seldom has more than a few values, so they are in a plain list. Each
 * is also one of its cleanups, and a fiber that has none pays nothing. */
#include <stdlib.h>
#include <weft/internal/fiber.h>
#include <weft/local.h>

typedef void destructor_fn(void *);

struct local {
    struct cleanup cleanup;
    struct local *older;
    int key;
    void *value;
};

static destructor_fn *destructors[WEFT_LOCAL_KEYS_MAX];
static atomic_int key_count;

int weft_local_create(destructor_fn *destructor)
{
    int key = key_count;
    do {
        if (key == WEFT_LOCAL_KEYS_MAX)
            return errno_result(EAGAIN);
    } while (!atomic_compare_exchange_weak(&key_count, &key, key + 1));
    destructors[key] = destructor;
    return key;
}

static struct local *find(weft_fiber *self, int key)
{
    struct local *local = self->locals;
    while (local && local->key != key)
        local = local->older;
    return local;
}

static void destroy(struct cleanup *cleanup)
{
    struct local *local = (struct local *)cleanup;
    weft_self()->locals = local->older; /* the newest cleanup runs first, so it was the first */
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
        *local = (struct local){.cleanup.run = destroy, .older = self->locals, .key = key};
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
