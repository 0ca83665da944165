/* Generators: coroutines that give one value to their caller each time that they yield. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <weft/api.h>

WEFT_API_BEGIN

typedef struct weft_generator weft_generator;

/* Makes a generator of values of `value_size` bytes. fn(self, arg) starts at the first
 * weft_generator_next. Stack size and errors are as for weft_coro_create. */
weft_generator *weft_generator_create(void (*fn)(weft_generator *self, void *arg), void *arg,
                                      size_t value_size, size_t stack_size);

/* Runs the generator to its next value and copies that to `value`. False once it has ended. */
bool weft_generator_next(weft_generator *generator, void *value);

/* Called by the generator: hands over a value, and returns when the next is wanted.
 * Fails with ECANCELED if the generator is being destroyed; it must then clean up and return. */
int weft_generator_emit(weft_generator *self, const void *value);

/* Frees a generator. If it has started and not ended, it first runs once more, with
 * weft_generator_emit failing, so that it can clean up. NULL is ignored. */
void weft_generator_destroy(weft_generator *generator);

WEFT_API_END
