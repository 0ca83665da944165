/* Brackets for a public header. What stands between them is exported from the library and can be
 * called from C++. Every other name stays inside the library. */
#pragma once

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
