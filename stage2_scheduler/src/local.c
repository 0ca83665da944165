/* Fiber-local storage. A fiber seldom has more than a few values, so each is one of its cleanups,
 * and a fiber that has none pays nothing. */
#include <stdlib.h>
#include <weft/internal/fiber.h>
#include <weft/local.h>

typedef void destructor_fn(void *);

struct local {
    struct cleanup cleanup; /* its key is the address of an entry of `destructors` */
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
    bool exists = key >= 0 && key < key_count;
    return exists ? (struct local *)fiber_find_cleanup(self, &destructors[key]) : NULL;
}

static void destroy(struct cleanup *cleanup)
{
    struct local *local = (struct local *)cleanup;
    destructor_fn *destructor = *(destructor_fn *const *)cleanup->key;
    if (local->value && destructor)
        destructor(local->value);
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
        local->cleanup = (struct cleanup){.run = destroy, .key = &destructors[key]};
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
