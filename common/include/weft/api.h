/* Every public header puts its declarations between WEFT_API_BEGIN and WEFT_API_END. The library
 * exports those names, and C++ can call them. Every other name stays inside the library. */
#pragma once

#if __SIZEOF_POINTER__ != 8 || __SIZEOF_LONG__ != 8
#error "Weft needs a 64-bit target"
#endif

#ifdef __cplusplus
#define WEFT_API_BEGIN                                                                             \
    _Pragma("GCC visibility push(default)") extern "C"                                             \
    {
#define WEFT_API_END                                                                               \
    }                                                                                              \
    _Pragma("GCC visibility pop")
#else
#define WEFT_API_BEGIN _Pragma("GCC visibility push(default)")
#define WEFT_API_END _Pragma("GCC visibility pop")
#endif

/* Marks a function whose struct may get more fields in a later release. The function is inline, and
 * calls NAME_sized with the size that the struct had when the program was compiled. The library
 * takes the options that an older program lacks as zero. If a newer program sets an option that the
 * library does not know, the call fails with ENOTSUP. See "Compatibility" in docs/building.md. */
#define WEFT_SIZED static inline __attribute__((always_inline, artificial))
