/* What the files of the logging module share. A file calls only those above it in this list.
 *
 *   format.c   a record as one line of text
 *   file.c     writing lines to the console and to files
 *   logger.c   the tree of loggers, and the set-up in force
 *   setup.c    from settings to a set-up
 */
#pragma once

#include <stdatomic.h>
#include <weft/log.h>

struct weft_logger {
    int level; /* in force; first, because weft_log_enabled reads it there */
    enum weft_log_level own_level;
    int number; /* in order of creation; the root's is 0 */
    weft_logger *parent;
    weft_logger *next; /* in order of creation, so a parent comes before its children */
    char name[WEFT_LOG_NAME_MAX + 1];
};

struct log_appender {
    weft_log_writer *write;
    void *arg;
    char *pattern; /* NULL for the default */
    enum weft_log_level level;
    struct log_file *file; /* for the type "file" */
    int64_t max_size;
    int keep;
};

/* A set of a set-up's appenders, one bit for each. */
typedef uint64_t log_targets;

/* All zeros for a logger that does as its parent does. */
struct log_rule {
    enum weft_log_level level;
    log_targets to;
};

/* The first two appenders of every set-up. */
enum { LOG_STDERR, LOG_STDOUT, LOG_BUILT_IN };

/* Nothing in a set-up changes once it is prepared, but for the count of its users. */
struct weft_log_setup {
    atomic_int users;
    log_targets to, access; /* the root's, and the access log's */
    struct log_appender appenders[LOG_BUILT_IN + WEFT_LOG_APPENDERS_MAX];
    struct log_rule rules[]; /* by the loggers' numbers */
};

/* logger.c */
bool log_is_name(const char *name);

/* setup.c: the checks of weft_log_prepare, without opening a file. */
bool log_check_settings(const struct weft_log_settings *settings, struct weft_log_problem *problem);

/* format.c. log_format fills at most WEFT_LOG_LINE_MAX bytes and a NUL, and returns the length.
 * log_bad_field returns the first '{' that does not begin a field, or NULL. */
size_t log_format(char *line, const char *pattern, const struct weft_log_record *record);
void log_format_access(char text[WEFT_LOG_LINE_MAX], const struct weft_log_request *request);
const char *log_bad_field(const char *pattern);

/* file.c. The argument of log_to_file is its struct log_appender. */
struct log_file *log_file_open(const char *path);
void log_file_close(struct log_file *file);
weft_log_writer log_to_file, log_to_stderr, log_to_stdout;
