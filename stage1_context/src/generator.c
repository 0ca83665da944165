/* A generator is a coroutine and a place to copy its values to. */
#include <string.h>
#include <weft/generator.h>
#include <weft/internal/coro.h>
#include <weft/internal/errors.h>

struct weft_generator {
    weft_coro coro;
    void (*fn)(weft_generator *, void *);
    size_t value_size;
    void *destination; /* the consumer's variable */
    bool cancelled;
};

static void generator_main(void *arg)
{
    weft_generator *self = (weft_generator *)weft_coro_self();
    self->fn(self, arg);
}

weft_generator *weft_generator_create(void (*fn)(weft_generator *, void *), void *arg,
                                      size_t value_size, size_t stack_size)
{
    if (!fn) {
        errno = EINVAL;
        return NULL;
    }
    weft_generator *generator = coro_create(sizeof *generator, generator_main, arg, stack_size);
    if (generator) {
        generator->fn = fn;
        generator->value_size = value_size;
        generator->cancelled = false;
    }
    return generator;
}

bool weft_generator_next(weft_generator *generator, void *value)
{
    generator->destination = value;
    if (generator->coro.state != WEFT_CORO_DONE)
        weft_coro_resume(&generator->coro);
    return generator->coro.state != WEFT_CORO_DONE;
}

int weft_generator_emit(weft_generator *self, const void *value)
{
    if (weft_coro_self() != &self->coro)
        panic("weft_generator_emit must be called by the generator itself");
    if (!self->cancelled) {
        if (self->value_size > 0)
            memcpy(self->destination, value, self->value_size);
        weft_coro_yield();
    }
    return errno_result(self->cancelled ? ECANCELED : 0);
}

void weft_generator_destroy(weft_generator *generator)
{
    if (!generator)
        return;
    generator->cancelled = true;
    if (generator->coro.state == WEFT_CORO_SUSPENDED)
        weft_coro_resume(&generator->coro);
    weft_coro_destroy(&generator->coro);
}
