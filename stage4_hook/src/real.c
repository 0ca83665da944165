/* Finding the functions that the hooks hide, and checking that they are hidden. */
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
    /* Before glibc 2.36, that search finds the condition variables of 2002, which glibc keeps. */
    if (strncmp(name, "pthread_cond_", 13) == 0 && !strstr(name, "clock") &&
        next == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        next = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    return next;
}

/* If libc comes before Weft, nothing comes after, but a call may still reach one of our hooks. */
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

/* It asks for a name that sanitizers leave alone, since they too come before libc. */
static void warn_if_libc_is_first(void)
{
    static const char warning[] =
        "weft: the hooks are not in force, because libc comes before Weft: sleep, read and the\n"
        "      like block the worker. Link the program itself with -lweft, before any -lc (use\n"
        "      -Wl,--no-as-needed if it calls no weft_ function), or set LD_PRELOAD=libweft.so.0\n";
    static bool checked;
    if (!checked && dlsym(RTLD_DEFAULT, "__ppoll_chk") == in_libc("__ppoll_chk"))
        SYSCALL(SYS_write, STDERR_FILENO, warning, sizeof warning - 1);
    checked = true;
}

AT_LOAD static void check_at_first_run(void)
{
    static struct extension extension = {.run_begins = warn_if_libc_is_first};
    extension_add(&extension);
}
