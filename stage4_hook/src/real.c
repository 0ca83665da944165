/* Finding libc's real functions, and checking that the program's calls reach our hooks first. */
#include "hook.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>

/* The dynamic linker takes the first definition of a name that it finds, which is ours. RTLD_NEXT
 * resumes that search after this library. */
void *next_definition(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);
#ifdef __x86_64__
    /* Before glibc 2.36, that search finds an old version of these, kept for old programs. */
    if (strncmp(name, "pthread_cond_", 13) == 0 && !strstr(name, "clock") &&
        next == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        next = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    return next;
}

/* If libc comes before Weft, RTLD_NEXT finds nothing. A call may still reach a hook. */
static void *in_libc(const char *name)
{
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    return libc ? dlsym(libc, name) : NULL;
}

void *find_real(void *_Atomic *known, const char *name)
{
    void *function = next_definition(name) ?: in_libc(name);
    if (!function)
        panic("cannot find libc's %s; libc must be a shared library", name);
    *known = function;
    return function;
}

/* The start of the program or shared library in which the dynamic linker finds `name`. */
static void *provider_of(const char *name)
{
    Dl_info info;
    return dladdr(dlsym(RTLD_DEFAULT, name), &info) ? info.dli_fbase : NULL;
}

/* It checks whose __ppoll_chk the program gets. Sanitizers also come before libc, and replace most
 * other names, but not that one. */
void warn_if_libc_is_first(void)
{
    static const char warning[] =
        "weft: the hooks are not in force, because libc comes before Weft: sleep, read and the\n"
        "      like block the worker. Link the program itself with -lweft, before any -lc (use\n"
        "      -Wl,--no-as-needed if it calls no weft_ function), or set LD_PRELOAD=libweft.so.0\n";
    static bool checked;
    if (!checked && provider_of("__ppoll_chk") == provider_of("gnu_get_libc_version"))
        SYSCALL(SYS_write, STDERR_FILENO, warning, sizeof warning - 1);
    checked = true;
}
