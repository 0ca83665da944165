/* Logging: named loggers decide which lines are kept, and appenders write them.
 *
 *     WEFT_LOGGER(logger, "shop.orders");
 *     ...
 *     weft_log_info(logger, "order %d paid", number);
 *
 * Every call works on fibers and on plain threads, and none in a signal handler. Until something
 * else is installed, lines of level info and above go to stderr.
 */
#pragma once

#include <assert.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>
#include <weft/api.h>

WEFT_API_BEGIN

#define WEFT_LOG_LINE_MAX 4096 /* bytes, with the newline; a longer line is cut and ends in ... */
#define WEFT_LOG_NAME_MAX 63
#define WEFT_LOG_LOGGERS_MAX 4096
#define WEFT_LOG_APPENDERS_MAX 32
#define WEFT_LOG_KEEP_MAX 1000
#define WEFT_LOG_PATTERN "{time} {level} {logger} [{worker}:{fiber}] {message}"

enum weft_log_level {
    WEFT_LOG_INHERIT, /* the parent's level; info at the root */
    WEFT_LOG_TRACE,
    WEFT_LOG_DEBUG,
    WEFT_LOG_INFO,
    WEFT_LOG_WARN,
    WEFT_LOG_ERROR,
    WEFT_LOG_OFF,
};

typedef struct weft_logger weft_logger;

/* The logger of this name, which lasts as long as the process. Dots make a tree: "http" is the
 * parent of "http.server", and "" is the root. The words between the dots hold letters, digits,
 * '_' and '-'; any other name is misuse. Never NULL: with no room for another logger, it gives the
 * nearest ancestor. It takes a lock, so keep the result. */
weft_logger *weft_logger_get(const char *name);

/* At file scope, defines `static weft_logger *variable`, which is ready before main. */
#define WEFT_LOGGER(variable, name)                                                                \
    static weft_logger *variable;                                                                  \
    __attribute__((constructor(101))) static void weft_logger_get_##variable(void)                 \
    {                                                                                              \
        (variable) = weft_logger_get(name);                                                        \
    }                                                                                              \
    static_assert(1, "takes the semicolon")

/* Sets the level of a logger and of those that inherit from it, until the next install. */
void weft_logger_set_level(weft_logger *logger, enum weft_log_level level);

/* Whether a line of this level would be kept. A logger begins with the level in force. */
static inline bool weft_log_enabled(const weft_logger *logger, enum weft_log_level level)
{
    return (int)level >= __atomic_load_n((const int *)(const void *)logger, __ATOMIC_RELAXED);
}

/* Logs one line, formatted as by printf. Control characters in it are escaped, and errno is left
 * alone. The arguments of a line that is not kept are not evaluated. */
#define weft_log(logger, level, ...)                                                               \
    (weft_log_enabled(logger, level)                                                               \
         ? weft_log_write(logger, level, __FILE__, __LINE__, __VA_ARGS__)                          \
         : (void)0)

#define weft_log_trace(logger, ...) weft_log(logger, WEFT_LOG_TRACE, __VA_ARGS__)
#define weft_log_debug(logger, ...) weft_log(logger, WEFT_LOG_DEBUG, __VA_ARGS__)
#define weft_log_info(logger, ...) weft_log(logger, WEFT_LOG_INFO, __VA_ARGS__)
#define weft_log_warn(logger, ...) weft_log(logger, WEFT_LOG_WARN, __VA_ARGS__)
#define weft_log_error(logger, ...) weft_log(logger, WEFT_LOG_ERROR, __VA_ARGS__)

/* What the macros call, for wrappers that pass on their caller's file and line. */
void weft_log_write(const weft_logger *logger, enum weft_log_level level, const char *file,
                    int line, const char *format, ...) __attribute__((format(printf, 5, 6)));
void weft_log_vwrite(const weft_logger *logger, enum weft_log_level level, const char *file,
                     int line, const char *format, va_list args)
    __attribute__((format(printf, 5, 0)));

/* How many lines could not be written since the process began, because a disk was full, or a reader
 * had gone or was too slow. */
uint64_t weft_log_dropped(void);

/* One request, for the access log. A string that is NULL or empty is written as "-". */
struct weft_log_request {
    const char *client; /* the address, without the port */
    const char *user;
    const char *method, *target, *protocol; /* "GET", "/a?b", "HTTP/1.1" */
    int status;
    uint64_t body_bytes;
    time_t received; /* 0 means now */
};

/* Whether there is an access log. By default there is none. */
bool weft_log_access_enabled(void);

/* Writes a line in the Common Log Format to the access log, if there is one. */
WEFT_SIZED void weft_log_access(const struct weft_log_request *request);

/* A line on its way to an appender. The strings last until the appender returns. */
struct weft_log_record {
    struct timespec time; /* on the wall clock */
    enum weft_log_level level;
    const char *logger;
    const char *file;
    int line;
    int worker;     /* -1 off a worker */
    uint64_t fiber; /* 0 off a fiber */
    const char *fiber_name;
    const char *message; /* not escaped */
};

/* An appender of your own. `line` is the record in the appender's pattern, escaped, with its
 * newline. It runs on the fiber or thread that logs, with no lock held, so it may wait on a fiber
 * and several calls may run at once. It must not log to a logger that leads back to it. */
typedef void weft_log_writer(const struct weft_log_record *record, const char *line, size_t length,
                             void *arg);

/* Adds a type of appender for the life of the process. `type` is copied.
 * Errors: EINVAL (not a name), EEXIST, ENOMEM. */
int weft_log_add_type(const char *type, weft_log_writer *write, void *arg);

/* In the settings below, zero is the default for every field. */
struct weft_log_appender {
    const char *name;
    const char *type; /* "stderr", "stdout", "file" or an added type; "file" if there is a path */
    const char *path;
    int64_t max_size; /* roll the file before it grows past this many bytes; 0 never rolls */
    int64_t keep;     /* how many rolled files stay, as PATH.1 (the newest) and so on; 5 */
    /* Text with the fields {time}, {time:STRFTIME}, {level}, {logger}, {worker}, {fiber},
     * {fiber_name}, {file}, {line} and {message}; "{{" is a brace. WEFT_LOG_PATTERN. */
    const char *pattern;
    enum weft_log_level level; /* lines below it are left out */
};

/* Names of appenders. "stderr" and "stdout" need not be declared. */
struct weft_log_targets {
    const char **items;
    size_t count;
};

/* What a logger and its descendants do differently from its parent. */
struct weft_log_rule {
    const char *logger;
    enum weft_log_level level;
    struct weft_log_targets to;
};

struct weft_log_settings {
    enum weft_log_level level; /* of the root */
    /* The root's appenders. By default, those that nothing else names, or else stderr. */
    struct weft_log_targets to;
    struct weft_log_targets access; /* the access log's; their patterns and levels do not apply */
    struct {
        struct weft_log_appender *items;
        size_t count;
    } appenders;
    struct {
        struct weft_log_rule *items;
        size_t count;
    } loggers;
};

struct weft_log_problem {
    const void *field; /* the address of the field at fault, inside the settings */
    char message[256];
};

typedef struct weft_log_setup weft_log_setup;

/* Checks the settings and opens their files, without changing where lines go. It keeps no pointer
 * into the settings. On failure it fills `problem`, unless that is NULL.
 * Errors: EINVAL, ENOMEM, and those of open(2). */
weft_log_setup *weft_log_prepare(const struct weft_log_settings *settings,
                                 struct weft_log_problem *problem);

/* Puts a set-up in force and takes it over. It cannot fail, and loses no line. */
void weft_log_install(weft_log_setup *setup);

/* Frees a set-up that was not installed. NULL is ignored. */
void weft_log_discard(weft_log_setup *setup);

/* The rest only passes struct sizes to the library. See WEFT_SIZED in <weft/api.h>. */

void weft_log_access_sized(const struct weft_log_request *request, size_t size);
WEFT_SIZED void weft_log_access(const struct weft_log_request *request)
{
    weft_log_access_sized(request, sizeof *request);
}

WEFT_API_END
