/* The O_NONBLOCK flag of a descriptor, and closing a descriptor.
 *
 * The flag belongs to the program, and all copies of a descriptor share it. But for some calls it
 * is the only way to keep them from blocking. For those we borrow it: we take a lock, set the flag,
 * make one system call, and clear the flag again. Every hook that reads or changes the flag takes
 * that lock too, so the program never sees a borrowed flag. Copies of a descriptor have different
 * numbers but the same inode (the kernel's identity of a file), so the inode chooses the lock. */
#include "retry.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { FLAG_LOCKS = 64 };

/* How many times the flag has been borrowed, and given back. */
static atomic_uint borrowed, returned;

/* Returns the lock that it took, if any. */
static struct spinlock *lock_flags(int fd)
{
    static struct spinlock locks[FLAG_LOCKS];
    struct stat file;
    if (!runtime_is_usable() || fstat(fd, &file) < 0)
        return NULL;
    struct spinlock *lock = &locks[file.st_ino % FLAG_LOCKS];
    spin_lock(lock);
    return lock;
}

static void unlock_flags(struct spinlock *lock)
{
    if (lock)
        spin_unlock(lock);
}

/* Returns the flags as the program set them, or a negative error. */
static long read_flags(int fd)
{
    unsigned before = returned;
    long flags = SYSCALL(SYS_fcntl, fd, F_GETFL);
    if (flags < 0 || !(flags & O_NONBLOCK) || borrowed == before) /* the flag cannot be ours */
        return flags;
    struct spinlock *lock = lock_flags(fd);
    flags = SYSCALL(SYS_fcntl, fd, F_GETFL);
    unlock_flags(lock);
    return flags;
}

bool is_nonblocking(int fd)
{
    long flags = read_flags(fd);
    return flags >= 0 && (flags & O_NONBLOCK);
}

mode_t type_of(int fd)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return S_IFSOCK; /* any call will report the error */
    bool memory = S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR; /* /dev/zero, say */
    if (memory || S_ISBLK(file.st_mode) || S_ISDIR(file.st_mode))
        return S_IFREG;
    return file.st_mode & S_IFMT ?: S_IFMT; /* an eventfd or a timerfd has no type */
}

long without_blocking(const struct io *io, long number)
{
    struct spinlock *lock = lock_flags(io->fd);
    long flags = SYSCALL(SYS_fcntl, io->fd, F_GETFL);
    bool borrow = flags >= 0 && !(flags & O_NONBLOCK) && !io->shut_down;
    if (borrow) {
        borrowed++;
        SYSCALL(SYS_ioctl, io->fd, FIONBIO, &(int){1});
    }
    long result = SYSCALL(number, io->fd, io->args[0], io->args[1], io->args[2]);
    if (borrow) {
        SYSCALL(SYS_ioctl, io->fd, FIONBIO, &(int){0});
        returned++;
    }
    unlock_flags(lock);
    return result;
}

/* The last argument of fcntl and ioctl is an int, a pointer, or missing. We read it as a pointer in
 * every case, as libc does. */
HOOK(int, fcntl, int fd, int command, ...)
{
    if (command == F_GETFL) {
        long flags = read_flags(fd);
        return flags < 0 ? -1 : (int)flags;
    }
    va_list rest;
    va_start(rest, command);
    struct spinlock *lock = command == F_SETFL ? lock_flags(fd) : NULL;
    int result = REAL(fcntl)(fd, command, va_arg(rest, void *));
    unlock_flags(lock);
    va_end(rest);
    return result;
}

EXPORT int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

HOOK(int, ioctl, int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    struct spinlock *lock = request == FIONBIO ? lock_flags(fd) : NULL;
    int result = REAL(ioctl)(fd, request, va_arg(rest, void *));
    unlock_flags(lock);
    va_end(rest);
    return result;
}

/* A thread that waits keeps its file open inside the kernel. A fiber has only the number, and would
 * try again on whatever file gets that number next. So a close, by any thread, ends the waits with
 * EBADF. */
HOOK(int, close, int fd)
{
    if (!runtime_is_usable())
        return REAL(close)(fd);
    fd_close_begin(fd);
    int result = REAL(close)(fd);
    fd_close_end(fd);
    return result;
}

/* dup2 and dup3 close `to`, unless they fail or have nothing to do. */
HOOK(int, dup3, int from, int to, int flags)
{
    if (from == to || flags & ~O_CLOEXEC || !runtime_is_usable() || fcntl(from, F_GETFD) < 0)
        return REAL(dup3)(from, to, flags);
    fd_close_begin(to);
    int result = REAL(dup3)(from, to, flags);
    fd_close_end(to);
    return result;
}

HOOK(int, dup2, int from, int to)
{
    return from == to ? REAL(dup2)(from, to) : dup3(from, to, 0);
}
