/* The tree of loggers, and the way of a line from a logger to its appenders.
 *
 * A line that is not kept reads the logger's level and nothing else. A line that is kept takes a
 * reference to the set-up in force and holds no lock from then on, so an appender may wait.
 * Installing swaps the pointer; the last user of the old set-up closes its files.
 */
#include "log_private.h"
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/fiber.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/internal/spinlock.h>

static pthread_mutex_t tree_lock = PTHREAD_MUTEX_INITIALIZER;
static weft_logger root = {.level = WEFT_LOG_INFO};
static weft_logger *newest = &root;
static void *by_name; /* every logger but the root, in a tree of <search.h> */

/* This set-up is static and must never be freed, so its count of users starts one too high. It
 * has no rules. */
static weft_log_setup first_setup = {
    .users = 2, .to = 1U << LOG_STDERR, .appenders[LOG_STDERR].write = log_to_stderr};

static struct spinlock setup_lock;
static weft_log_setup *setup_in_force = &first_setup;
static atomic_bool has_access_log;

bool log_is_name(const char *name)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789_-.";
    size_t length = name ? strlen(name) : 0;
    return length > 0 && length <= WEFT_LOG_NAME_MAX && strspn(name, letters) == length &&
           name[0] != '.' && name[length - 1] != '.' && !strstr(name, "..");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const weft_logger *)a)->name, ((const weft_logger *)b)->name);
}

/* Finds or makes the child of `parent` whose full name is the first `length` bytes of `name`. */
static weft_logger *get_child(weft_logger *parent, const char *name, size_t length)
{
    weft_logger wanted = {.level = parent->level, .number = newest->number + 1, .parent = parent};
    memcpy(wanted.name, name, length);
    weft_logger **found = tfind(&wanted, &by_name, compare_names);
    if (found)
        return *found;
    weft_logger *child = wanted.number <= WEFT_LOG_LOGGERS_MAX ? malloc(sizeof *child) : NULL;
    if (!child || !tsearch(memcpy(child, &wanted, sizeof wanted), &by_name, compare_names)) {
        free(child);
        return NULL;
    }
    newest->next = child;
    newest = child;
    return child;
}

weft_logger *weft_logger_get(const char *name)
{
    if (*name && !log_is_name(name))
        panic("\"%s\" is not a logger's name", name);
    pthread_mutex_lock(&tree_lock);
    weft_logger *logger = &root;
    for (size_t length = 0; name[length];) {
        length += 1 + strcspn(name + length + 1, ".");
        weft_logger *child = get_child(logger, name, length);
        if (!child)
            break;
        logger = child;
    }
    pthread_mutex_unlock(&tree_lock);
    return logger;
}

/* Inheritance is worked out here, when a level changes, and not for each line. */
static void spread_levels(void)
{
    for (weft_logger *logger = &root; logger; logger = logger->next) {
        int level = (int)logger->own_level;
        if (level == WEFT_LOG_INHERIT)
            level = logger->parent ? logger->parent->level : WEFT_LOG_INFO;
        __atomic_store_n(&logger->level, level, __ATOMIC_RELAXED);
    }
}

void weft_logger_set_level(weft_logger *logger, enum weft_log_level level)
{
    pthread_mutex_lock(&tree_lock);
    logger->own_level = level;
    spread_levels();
    pthread_mutex_unlock(&tree_lock);
}

void weft_log_discard(weft_log_setup *setup)
{
    if (!setup)
        return;
    for (int i = LOG_BUILT_IN; i < LOG_BUILT_IN + WEFT_LOG_APPENDERS_MAX; i++) {
        if (setup->appenders[i].file)
            log_file_close(setup->appenders[i].file);
        free(setup->appenders[i].pattern);
    }
    free(setup);
}

static weft_log_setup *use_setup(void)
{
    spin_lock(&setup_lock);
    weft_log_setup *setup = setup_in_force;
    setup->users++;
    spin_unlock(&setup_lock);
    return setup;
}

static void leave_setup(weft_log_setup *setup)
{
    if (--setup->users == 0)
        weft_log_discard(setup);
}

void weft_log_install(weft_log_setup *setup)
{
    pthread_mutex_lock(&tree_lock);
    spin_lock(&setup_lock);
    weft_log_setup *old = setup_in_force;
    setup_in_force = setup;
    spin_unlock(&setup_lock);

    for (weft_logger *logger = &root; logger; logger = logger->next)
        logger->own_level = setup->rules[logger->number].level;
    spread_levels();
    has_access_log = setup->access != 0;
    pthread_mutex_unlock(&tree_lock);
    leave_setup(old);
}

/* The appenders of the nearest ancestor that has any. */
static log_targets targets_of(const weft_log_setup *setup, const weft_logger *logger)
{
    for (; logger && setup != &first_setup; logger = logger->parent)
        if (setup->rules[logger->number].to)
            return setup->rules[logger->number].to;
    return setup->to;
}

/* Hands a line to the appenders of `logger`, or to those of the access log if it is NULL. */
static void deliver(const weft_logger *logger, struct weft_log_record *record)
{
    int saved = errno;
    weft_fiber *fiber = weft_self();
    clock_gettime(CLOCK_REALTIME, &record->time);
    record->worker = weft_worker_index();
    record->fiber = fiber ? weft_fiber_id(fiber) : 0;
    record->fiber_name = fiber ? weft_fiber_name(fiber) : "";

    weft_log_setup *setup = use_setup();
    log_targets targets = logger ? targets_of(setup, logger) : setup->access;
    for (const struct log_appender *to = setup->appenders; targets; targets >>= 1, to++) {
        if (!(targets & 1) || (logger && record->level < to->level))
            continue;
        const char *pattern = to->pattern ? to->pattern : WEFT_LOG_PATTERN;
        char line[WEFT_LOG_LINE_MAX + 1];
        to->write(record, line, log_format(line, logger ? pattern : "{message}", record), to->arg);
    }
    leave_setup(setup);
    errno_set(saved); /* an appender may have waited, and the fiber be on another thread by now */
}

void weft_log_vwrite(const weft_logger *logger, enum weft_log_level level, const char *file,
                     int line, const char *format, va_list args)
{
    if (level >= WEFT_LOG_OFF || !weft_log_enabled(logger, level))
        return;
    /* Longer than a line can be, so that a message that is cut here is also marked as cut. */
    char message[WEFT_LOG_LINE_MAX + 1];
    bool formatted = vsnprintf(message, sizeof message, format, args) >= 0;
    struct weft_log_record record = {.level = level,
                                     .logger = logger == &root ? "root" : logger->name,
                                     .file = file,
                                     .line = line,
                                     .message = formatted ? message : format};
    deliver(logger, &record);
}

void weft_log_write(const weft_logger *logger, enum weft_log_level level, const char *file,
                    int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    weft_log_vwrite(logger, level, file, line, format, args);
    va_end(args);
}

bool weft_log_access_enabled(void)
{
    return atomic_load_explicit(&has_access_log, memory_order_relaxed);
}

void weft_log_access_sized(const struct weft_log_request *given, size_t given_size)
{
    if (!weft_log_access_enabled())
        return;
    struct weft_log_request request;
    sized_read(&request, sizeof request, given, given_size); /* log the fields that we know */
    char line[WEFT_LOG_LINE_MAX];
    log_format_access(line, &request);
    struct weft_log_record record = {
        .level = WEFT_LOG_INFO, .logger = "access", .file = "", .message = line};
    deliver(NULL, &record);
}
