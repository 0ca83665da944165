/* Writing lines to the console and to files that roll.
 *
 * A file's lock is held for each whole line and for each roll, so lines neither mix nor fall
 * between two files. Appenders that name the same file share one struct log_file, as the old and
 * the new set-up do during a reload. The lock is a thread's, so nothing under it may park: its
 * writes bypass the hooks.
 *
 * So a reader that stops reading, at the far end of a pipe or a terminal, would stop every worker.
 * A line therefore waits only briefly for room, and is then dropped and counted.
 */
#include "log_private.h"
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <weft/clock.h>
#include <weft/internal/errors.h>
#include <weft/internal/fdwait.h>
#include <weft/internal/list.h>

#define WAIT_FOR_READER (250 * WEFT_MS)
/* After a wait has failed, lines do not wait for this long. Otherwise a reader that takes one page
 * now and then would still stop the workers for most of the time. */
#define NO_WAITING (5 * WEFT_SECOND)

struct log_file {
    struct list link; /* with `users`, under files_lock */
    int users;
    char *path;
    bool regular;
    bool console; /* standard output or error */

    pthread_mutex_t lock; /* for the rest */
    int fd;
    int64_t size;
    unsigned long lost; /* lines that were dropped, and not yet reported */
    bool torn;          /* the last line was written in part */
    bool cannot_roll;
    weft_time wait_again_at;
};

static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list files = {&files, &files};
static _Atomic uint64_t lines_dropped;

static struct log_file error_file = {
    .path = "stderr", .console = true, .lock = PTHREAD_MUTEX_INITIALIZER, .fd = STDERR_FILENO};
static struct log_file output_file = {
    .path = "stdout", .console = true, .lock = PTHREAD_MUTEX_INITIALIZER, .fd = STDOUT_FILENO};

/* O_NONBLOCK makes opening a FIFO with no reader fail instead of hang. */
static int open_to_append(const char *path)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    return fd_above_standard((int)SYSCALL(SYS_openat, AT_FDCWD, path, flags, 0640));
}

/* Compares files, not names: once logrotate has moved a file, its name means a new one. */
static bool is_at(struct log_file *file, const char *path)
{
    struct stat named, opened;
    pthread_mutex_lock(&file->lock);
    bool same = stat(path, &named) == 0 && fstat(file->fd, &opened) == 0 &&
                named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
    pthread_mutex_unlock(&file->lock);
    return same;
}

static struct log_file *open_new(const char *path)
{
    int fd = open_to_append(path);
    if (fd < 0) {
        errno = -fd;
        return NULL;
    }
    struct stat status = {0};
    bool regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    /* A full path still names the file after a chdir. */
    char *name = regular ? realpath(path, NULL) : strdup(path);
    struct log_file *file = name ? malloc(sizeof *file) : NULL;
    if (!file) {
        free(name);
        SYSCALL(SYS_close, fd);
        return NULL;
    }
    *file = (struct log_file){.path = name, .regular = regular, .fd = fd, .size = status.st_size};
    pthread_mutex_init(&file->lock, NULL);
    list_append(&files, &file->link);
    return file;
}

struct log_file *log_file_open(const char *path)
{
    struct log_file *file = NULL;
    pthread_mutex_lock(&files_lock);
    list_for_each (link, &files)
        if (!file && is_at(container_of(link, struct log_file, link), path))
            file = container_of(link, struct log_file, link);
    if (!file)
        file = open_new(path);
    if (file)
        file->users++;
    pthread_mutex_unlock(&files_lock);
    return file;
}

/* Writes to standard output or error, or gives -EAGAIN. Other processes share those open files, so
 * we must not make them non-blocking. A pipe or socket that poll calls writable has room for a
 * whole line. A terminal may have room for only one byte, so it is opened a second time. */
static long try_console(int fd, const char *bytes, size_t count)
{
    const char *path = fd == STDOUT_FILENO ? "/proc/self/fd/1" : "/proc/self/fd/2";
    int terminal = isatty(fd) ? open_to_append(path) : -1;
    if (terminal >= 0) {
        long written = SYSCALL(SYS_write, terminal, bytes, count);
        SYSCALL(SYS_close, terminal);
        return written;
    }
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* the two are often one pipe */
    struct pollfd room = {.fd = fd, .events = POLLOUT};
    pthread_mutex_lock(&lock);
    bool full = SYSCALL(SYS_ppoll, &room, 1, &(struct timespec){0}, NULL, 0) == 0;
    long written = full ? -EAGAIN : SYSCALL(SYS_write, fd, bytes, count);
    pthread_mutex_unlock(&lock);
    return written;
}

/* Trouble with a log cannot go to that log, so it goes to stderr, if there is room. */
__attribute__((format(printf, 1, 2))) static bool report(const char *format, ...)
{
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    char line[WEFT_LOG_LINE_MAX + 1];
    size_t length = log_format(line, "weft: {message}", &(struct weft_log_record){.message = text});
    return try_console(STDERR_FILENO, line, length) != -EAGAIN;
}

static void report_lost_lines(struct log_file *file)
{
    if (file->lost > 0 && report("%s: %lu log lines were dropped", file->path, file->lost))
        file->lost = 0;
}

/* The lock is only tried, since a thread that still runs may hold it. */
static void report_if_unlocked(struct log_file *file)
{
    if (pthread_mutex_trylock(&file->lock) == 0) {
        report_lost_lines(file);
        pthread_mutex_unlock(&file->lock);
    }
}

__attribute__((destructor)) static void report_at_exit(void)
{
    if (lines_dropped == 0 || pthread_mutex_trylock(&files_lock) != 0)
        return;
    report_if_unlocked(&output_file);
    report_if_unlocked(&error_file);
    list_for_each (link, &files)
        report_if_unlocked(container_of(link, struct log_file, link));
    pthread_mutex_unlock(&files_lock);
}

uint64_t weft_log_dropped(void)
{
    return lines_dropped;
}

void log_file_close(struct log_file *file)
{
    pthread_mutex_lock(&files_lock);
    bool last = --file->users == 0;
    if (last)
        list_remove(&file->link);
    pthread_mutex_unlock(&files_lock);
    if (!last)
        return;
    report_lost_lines(file);
    SYSCALL(SYS_close, file->fd);
    pthread_mutex_destroy(&file->lock);
    free(file->path);
    free(file);
}

/* Returns false if the reader makes no room in time. The kernel counts `*left` down. */
static bool wait_for_reader(struct log_file *file, struct timespec *left)
{
    struct pollfd room = {.fd = file->fd, .events = POLLOUT};
    if (weft_now() >= file->wait_again_at && SYSCALL(SYS_ppoll, &room, 1, left, NULL, 0) != 0)
        return true;
    file->wait_again_at = weft_after(NO_WAITING);
    return false;
}

/* Returns 0 or an error number. */
static int write_all(struct log_file *file, const char *bytes, size_t count)
{
    struct timespec left = {.tv_nsec = WAIT_FOR_READER};
    while (count > 0) {
        long written = file->console ? try_console(file->fd, bytes, count)
                                     : SYSCALL(SYS_write, file->fd, bytes, count);
        if (written == -EAGAIN && wait_for_reader(file, &left))
            continue;
        if (written > 0) {
            file->torn = bytes[written - 1] != '\n';
            file->size += written;
            bytes += written;
            count -= written;
        } else if (written != -EINTR) {
            return written < 0 ? (int)-written : EIO;
        }
    }
    return 0;
}

static void write_line(struct log_file *file, const char *line, size_t length)
{
    int error = file->torn ? write_all(file, "\n", 1) : 0;
    if (!error)
        error = write_all(file, line, length);
    if (!error) {
        report_lost_lines(file);
        return;
    }
    lines_dropped++;
    if (file->lost++ == 0)
        report("cannot write to %s: %s; dropping its log lines", file->path,
               error == EAGAIN ? "its reader is too slow" : strerror(error));
}

enum { ROLLED_NAME_SIZE = PATH_MAX + 16 };

static const char *rolled_name(char *name, const struct log_file *file, int number)
{
    snprintf(name, ROLLED_NAME_SIZE, "%s.%d", file->path, number);
    return name;
}

/* Moves PATH to PATH.1, that to PATH.2 and so on, and opens a new PATH. Returns 0 or an error
 * number. The moves stop at the first free number, so trying again after a failure does not push
 * more old files off the end. */
static int roll(struct log_file *file, int keep)
{
    char from[ROLLED_NAME_SIZE], to[ROLLED_NAME_SIZE];
    int number = 1;
    while (number < keep && access(rolled_name(to, file, number), F_OK) == 0)
        number++;
    for (; number > 1; number--)
        if (rename(rolled_name(from, file, number - 1), rolled_name(to, file, number)) != 0)
            return errno;
    if (rename(file->path, rolled_name(to, file, 1)) != 0 && errno != ENOENT)
        return errno;

    int fd = open_to_append(file->path);
    if (fd < 0) {
        rename(to, file->path);
        return -fd;
    }
    SYSCALL(SYS_close, file->fd);
    file->fd = fd;
    file->size = 0;
    file->torn = false;
    return 0;
}

static bool is_full(struct log_file *file, int64_t room)
{
    if (!file->regular || file->size <= room)
        return false;
    /* Someone may have emptied it. */
    struct stat status;
    if (fstat(file->fd, &status) == 0)
        file->size = status.st_size;
    return file->size > room && file->size > 0;
}

void log_to_file(const struct weft_log_record *record, const char *line, size_t length, void *arg)
{
    (void)record;
    const struct log_appender *appender = arg;
    struct log_file *file = appender->file;
    pthread_mutex_lock(&file->lock);
    if (appender->max_size > 0 && is_full(file, appender->max_size - (int64_t)length)) {
        int error = roll(file, appender->keep);
        if (error && !file->cannot_roll)
            report("cannot roll %s: %s; letting it grow", file->path, strerror(error));
        file->cannot_roll = error != 0;
    }
    write_line(file, line, length);
    pthread_mutex_unlock(&file->lock);
}

void log_to_stderr(const struct weft_log_record *record, const char *line, size_t length, void *arg)
{
    (void)arg;
    log_to_file(record, line, length, &(struct log_appender){.file = &error_file});
}

void log_to_stdout(const struct weft_log_record *record, const char *line, size_t length, void *arg)
{
    (void)arg;
    log_to_file(record, line, length, &(struct log_appender){.file = &output_file});
}
