/* Tells AddressSanitizer, ThreadSanitizer and Valgrind about stacks and switches. Each assumes one
 * stack for a thread, and reports nonsense otherwise. In an ordinary build all of this is empty.
 *
 * The sanitizers are detected. For Valgrind, build with -DWEFT_VALGRIND. */
#pragma once

#include <weft/internal/coro.h>

#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier): clang's own name */
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define WITH_ASAN
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
static _Thread_local weft_coro *leaving; /* the coroutine that this thread is switching from */
#elif defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define WITH_TSAN
#include <sanitizer/tsan_interface.h>
#elif defined(WEFT_VALGRIND)
#include <valgrind/memcheck.h>
#endif

/* Always inlined: TSan keeps a call stack for each fiber, and a call must not span a switch. */
#define ANNOTATION static inline __attribute__((always_inline)) void
#define UNUSED __attribute__((unused))

ANNOTATION annotate_create(UNUSED weft_coro *coro)
{
#if defined(WITH_ASAN)
    /* What only a suspended coroutine points to is not leaked. */
    __lsan_register_root_region(coro->stack->base, coro->stack->size);
#elif defined(WITH_TSAN)
    coro->tool_data = __tsan_create_fiber(0);
#elif defined(WEFT_VALGRIND)
    char *top = coro->stack->base + coro->stack->size - 1;
    coro->tool_data = (void *)(uintptr_t)VALGRIND_STACK_REGISTER(coro->stack->base, top);
#endif
}

ANNOTATION annotate_destroy(UNUSED weft_coro *coro)
{
#if defined(WITH_ASAN)
    __lsan_unregister_root_region(coro->stack->base, coro->stack->size);
    /* Frames that never returned have left their red zones behind. */
    __asan_unpoison_memory_region(coro->stack->base, coro->stack->size);
#elif defined(WITH_TSAN)
    __tsan_destroy_fiber(coro->tool_data);
#elif defined(WEFT_VALGRIND)
    VALGRIND_STACK_DEREGISTER(coro->tool_data);
    /* Valgrind forbids what lies below the last stack pointer, and the next user starts anew. */
    VALGRIND_MAKE_MEM_UNDEFINED(coro->stack->base, (char *)coro - coro->stack->base);
#endif
}

ANNOTATION annotate_leave(UNUSED weft_coro *from, UNUSED weft_coro *to)
{
#if defined(WITH_ASAN)
    leaving = from;
    void **frames = from->state == WEFT_CORO_DONE ? NULL : &from->tool_data;
    __sanitizer_start_switch_fiber(frames, to->stack->base, to->stack->size);
#elif defined(WITH_TSAN)
    from->tool_data = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->tool_data, 0);
#endif
}

#ifdef WITH_ASAN
/* Not inlined, because this may be another thread than before the switch. */
UNUSED static __attribute__((noinline)) void annotate_arrive(weft_coro *self)
{
    /* This is also how we learn where a thread's own stack is. */
    static _Thread_local struct stack own;
    if (!leaving->stack)
        leaving->stack = &own;
    __sanitizer_finish_switch_fiber(self->tool_data, (const void **)&leaving->stack->base,
                                    &leaving->stack->size);
}
#else
#define annotate_arrive(self) ((void)0)
#endif
