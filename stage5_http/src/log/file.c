/* Writing lines to the console and to files that roll.
 *
 * A file's lock is held for each whole line and for each roll, so lines neither mix nor fall
 * between two files. Appenders that name the same file share one struct log_file, as the old and
 * the new set-up do during a reload. The lock is a thread's, so nothing under it may park: its
 * writes bypass the hooks.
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
#include <weft/internal/errors.h>
#include <weft/internal/list.h>

struct log_file {
    struct list link; /* with `users`, under files_lock */
    int users;
    char *path;
    bool regular;

    pthread_mutex_t lock; /* for the rest */
    int fd;
    int64_t size;
    unsigned long lost; /* lines, since the last one that was written */
    bool torn;          /* the last line was written in part */
    bool cannot_roll;
};

static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list files = {&files, &files};

static struct log_file error_file = {
    .path = "stderr", .lock = PTHREAD_MUTEX_INITIALIZER, .fd = STDERR_FILENO};
static struct log_file output_file = {
    .path = "stdout", .lock = PTHREAD_MUTEX_INITIALIZER, .fd = STDOUT_FILENO};

/* O_NONBLOCK makes opening a FIFO with no reader fail instead of hang. */
static int open_to_append(const char *path)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    return (int)SYSCALL(SYS_openat, AT_FDCWD, path, flags, 0640);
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
    for (struct list *link = files.next; link != &files && !file; link = link->next)
        if (is_at(container_of(link, struct log_file, link), path))
            file = container_of(link, struct log_file, link);
    if (!file)
        file = open_new(path);
    if (file)
        file->users++;
    pthread_mutex_unlock(&files_lock);
    return file;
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
    SYSCALL(SYS_close, file->fd);
    pthread_mutex_destroy(&file->lock);
    free(file->path);
    free(file);
}

/* Trouble with a log cannot go to that log, so it goes to stderr. */
__attribute__((format(printf, 1, 2))) static void report(const char *format, ...)
{
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    char line[WEFT_LOG_LINE_MAX + 1];
    size_t length = log_format(line, "weft: {message}", &(struct weft_log_record){.message = text});
    SYSCALL(SYS_write, STDERR_FILENO, line, length);
}

/* Returns 0 or an error number. */
static int write_all(struct log_file *file, const char *bytes, size_t count)
{
    while (count > 0) {
        long written = SYSCALL(SYS_write, file->fd, bytes, count);
        if (written == -EAGAIN) {
            struct pollfd room = {.fd = file->fd, .events = POLLOUT};
            SYSCALL(SYS_ppoll, &room, 1, NULL, NULL, 0);
        } else if (written > 0) {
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
    if (error && file->lost == 0)
        report("cannot write to %s: %s; dropping its log lines", file->path, strerror(error));
    if (!error && file->lost > 0)
        report("writing to %s again; %lu log lines were dropped", file->path, file->lost);
    file->lost = error ? file->lost + 1 : 0;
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
