/* Tells AddressSanitizer, ThreadSanitizer and Valgrind about stacks and switches. Each assumes one
 * stack for a thread, and reports nonsense otherwise. In an ordinary build all of this is empty.
 *
 * The sanitizers are detected. For Valgrind, build with -DWEFT_VALGRIND. */
#pragma once

#include <weft/internal/coro.h>

#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier): clang's own name */
#endif

/* Always inlined: TSan keeps a call stack for each fiber, and a call must not span a switch. */
#define ANNOTATION static inline __attribute__((always_inline)) void
#define UNUSED __attribute__((unused))

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

ANNOTATION annotate_create(weft_coro *coro)
{
    /* What only a suspended coroutine points to is not leaked. */
    __lsan_register_root_region(coro->stack.base, coro->stack.size);
}

ANNOTATION annotate_destroy(weft_coro *coro)
{
    __lsan_unregister_root_region(coro->stack.base, coro->stack.size);
    /* Frames that never returned have left their red zones behind. */
    __asan_unpoison_memory_region(coro->stack.base, coro->stack.size);
}

/* The coroutine that this thread is switching away from. */
static _Thread_local weft_coro *leaving;

ANNOTATION annotate_leave(weft_coro *from, weft_coro *to)
{
    leaving = from;
    void **frames = from->state == WEFT_CORO_DONE ? NULL : &from->notes.asan_frames;
    __sanitizer_start_switch_fiber(frames, to->stack.base, to->stack.size);
}

/* Not inlined, because this may be another thread than before the switch. */
static __attribute__((noinline)) void annotate_arrive(weft_coro *self)
{
    /* This is also how we learn where a thread's own stack is. */
    __sanitizer_finish_switch_fiber(self->notes.asan_frames, (const void **)&leaving->stack.base,
                                    &leaving->stack.size);
}

#elif defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>

ANNOTATION annotate_create(weft_coro *coro)
{
    coro->notes.tsan_fiber = __tsan_create_fiber(0);
}

ANNOTATION annotate_destroy(weft_coro *coro)
{
    __tsan_destroy_fiber(coro->notes.tsan_fiber);
}

ANNOTATION annotate_leave(weft_coro *from, weft_coro *to)
{
    from->notes.tsan_fiber = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->notes.tsan_fiber, 0);
}

ANNOTATION annotate_arrive(UNUSED weft_coro *self)
{
}

#else
#ifdef WEFT_VALGRIND
#include <valgrind/memcheck.h>
#endif

ANNOTATION annotate_create(UNUSED weft_coro *coro)
{
#ifdef WEFT_VALGRIND
    coro->notes.valgrind_id =
        VALGRIND_STACK_REGISTER(coro->stack.base, coro->stack.base + coro->stack.size - 1);
#endif
}

ANNOTATION annotate_destroy(UNUSED weft_coro *coro)
{
#ifdef WEFT_VALGRIND
    VALGRIND_STACK_DEREGISTER(coro->notes.valgrind_id);
    /* Valgrind forbids what lies below the last stack pointer, and the next user starts anew. */
    VALGRIND_MAKE_MEM_UNDEFINED(coro->stack.base, (char *)coro - coro->stack.base);
#endif
}

ANNOTATION annotate_leave(UNUSED weft_coro *from, UNUSED weft_coro *to)
{
}

ANNOTATION annotate_arrive(UNUSED weft_coro *self)
{
}

#endif
