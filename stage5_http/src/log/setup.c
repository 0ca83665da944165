/* From settings to a set-up. Everything that can fail happens here, before anything is in force.
 * The first error ends the work with a longjmp to build_setup. */
#include "log_private.h"
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/internal/errors.h>

enum { DEFAULT_KEEP = 5 };

struct appender_type {
    struct appender_type *next;
    weft_log_writer *write;
    void *arg;
    char name[WEFT_LOG_NAME_MAX + 1];
};

static struct appender_type built_in_types[] = {
    {&built_in_types[1], log_to_stderr, NULL, "stderr"},
    {&built_in_types[2], log_to_stdout, NULL, "stdout"},
    {NULL, log_to_file, NULL, "file"},
};

/* Types are only ever added at the front, so searching needs no lock. */
static struct appender_type *_Atomic types = built_in_types;
static pthread_mutex_t adding_lock = PTHREAD_MUTEX_INITIALIZER;

static const struct appender_type *find_type(const char *name)
{
    const struct appender_type *type = types;
    while (type && strcmp(type->name, name) != 0)
        type = type->next;
    return type;
}

int weft_log_add_type(const char *name, weft_log_writer *write, void *arg)
{
    if (!log_is_name(name) || !write)
        return errno_result(EINVAL);
    struct appender_type *type = malloc(sizeof *type);
    if (!type)
        return -1;
    pthread_mutex_lock(&adding_lock);
    *type = (struct appender_type){.next = types, .write = write, .arg = arg};
    memcpy(type->name, name, strlen(name) + 1);
    bool taken = find_type(name) != NULL;
    if (taken)
        free(type);
    else
        types = type;
    pthread_mutex_unlock(&adding_lock);
    return errno_result(taken ? EEXIST : 0);
}

struct builder {
    const struct weft_log_settings *settings;
    weft_log_setup *setup;
    struct weft_log_problem *problem;
    int error;
    jmp_buf failed;
};

__attribute__((format(printf, 4, 5))) static _Noreturn void
refuse(struct builder *builder, int error, const void *field, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(builder->problem->message, sizeof builder->problem->message, format, args);
    va_end(args);
    builder->problem->field = field;
    builder->error = error;
    longjmp(builder->failed, 1);
}

static bool is_set(const char *text)
{
    return text && *text;
}

static void check_name(struct builder *builder, const char *const *name)
{
    if (!log_is_name(*name))
        refuse(builder, EINVAL, name,
               "a name is up to %d letters, digits, '_' and '-', with dots between its words",
               WEFT_LOG_NAME_MAX);
}

/* The index in the set-up of the first appender of this name, or -1. */
static int find_appender(const struct weft_log_settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->appenders.count; i++)
        if (strcmp(settings->appenders.items[i].name, name) == 0)
            return LOG_BUILT_IN + (int)i;
    if (strcmp(name, "stderr") == 0)
        return LOG_STDERR;
    return strcmp(name, "stdout") == 0 ? LOG_STDOUT : -1;
}

static const char *type_of(const struct weft_log_appender *from)
{
    if (is_set(from->type))
        return from->type;
    if (is_set(from->path))
        return "file";
    return strcmp(from->name, "stdout") == 0 ? "stdout" : "stderr";
}

static void add_appender(struct builder *builder, const struct weft_log_appender *from, int index)
{
    check_name(builder, &from->name);
    if (find_appender(builder->settings, from->name) != index)
        refuse(builder, EINVAL, &from->name, "two appenders are named %s", from->name);
    const struct appender_type *type = find_type(type_of(from));
    if (!type)
        refuse(builder, EINVAL, &from->type,
               "unknown type \"%s\"; the built-in types are file, stderr and stdout", from->type);
    bool is_file = type->write == log_to_file;
    if (is_file && !is_set(from->path))
        refuse(builder, EINVAL, &from->type, "a file needs a path");
    if (!is_file && (is_set(from->path) || from->max_size != 0))
        refuse(builder, EINVAL, from->max_size ? (const void *)&from->max_size : &from->path,
               "only a file has a path and a max_size, and this is %s", type->name);
    if (from->max_size < 0)
        refuse(builder, EINVAL, &from->max_size, "max_size cannot be negative");
    if (from->keep < 0 || from->keep > WEFT_LOG_KEEP_MAX)
        refuse(builder, EINVAL, &from->keep, "keep must be from 1 to %d", WEFT_LOG_KEEP_MAX);
    const char *bad = is_set(from->pattern) ? log_bad_field(from->pattern) : NULL;
    if (bad)
        refuse(builder, EINVAL, &from->pattern,
               "bad field at \"%.20s\"; the fields are {time}, {time:FORMAT}, {level}, "
               "{logger}, {worker}, {fiber}, {fiber_name}, {file}, {line} and {message}",
               bad);

    struct log_appender *appender = &builder->setup->appenders[index];
    *appender = (struct log_appender){.write = type->write,
                                      .arg = is_file ? appender : type->arg,
                                      .level = from->level,
                                      .max_size = from->max_size,
                                      .keep = from->keep ? (int)from->keep : DEFAULT_KEEP};
    if (is_set(from->pattern) && !(appender->pattern = strdup(from->pattern)))
        refuse(builder, ENOMEM, &from->pattern, "out of memory");
}

static log_targets find_targets(struct builder *builder, const struct weft_log_targets *names)
{
    log_targets targets = 0;
    for (size_t i = 0; i < names->count; i++) {
        int index = find_appender(builder->settings, names->items[i]);
        if (index < 0)
            refuse(builder, EINVAL, &names->items[i], "no appender is named \"%s\"",
                   names->items[i]);
        targets |= (log_targets)1 << index;
    }
    return targets;
}

/* Returns the appenders that the rule names. */
static log_targets add_rule(struct builder *builder, const struct weft_log_rule *from)
{
    check_name(builder, &from->logger);
    if (strcmp(from->logger, "root") == 0)
        refuse(builder, EINVAL, &from->logger,
               "the root's level and appenders are set beside the loggers, not among them");
    const weft_logger *logger = weft_logger_get(from->logger);
    if (strcmp(logger->name, from->logger) != 0)
        refuse(builder, ENOMEM, &from->logger, "no room for another logger");
    log_targets to = find_targets(builder, &from->to);
    struct log_rule *rule = &builder->setup->rules[logger->number];
    *rule = (struct log_rule){from->level, rule->to ? rule->to : to};
    return to;
}

static void fill_setup(struct builder *builder, const struct weft_log_settings *settings)
{
    weft_log_setup *setup =
        calloc(1, sizeof *setup + (1 + WEFT_LOG_LOGGERS_MAX) * sizeof *setup->rules);
    builder->setup = setup;
    if (!setup)
        refuse(builder, ENOMEM, settings, "out of memory");
    if (settings->appenders.count > WEFT_LOG_APPENDERS_MAX)
        refuse(builder, EINVAL, &settings->appenders, "more than %d appenders",
               WEFT_LOG_APPENDERS_MAX);
    setup->users = 1;
    setup->rules[0].level = settings->level;
    setup->appenders[LOG_STDERR].write = log_to_stderr;
    setup->appenders[LOG_STDOUT].write = log_to_stdout;
    for (size_t i = 0; i < settings->appenders.count; i++)
        add_appender(builder, &settings->appenders.items[i], LOG_BUILT_IN + (int)i);

    setup->to = find_targets(builder, &settings->to);
    setup->access = find_targets(builder, &settings->access);
    log_targets unnamed = (((log_targets)1 << settings->appenders.count) - 1) << LOG_BUILT_IN;
    unnamed &= ~setup->access;
    for (size_t i = 0; i < settings->loggers.count; i++)
        unnamed &= ~add_rule(builder, &settings->loggers.items[i]);
    if (!setup->to)
        setup->to = unnamed ? unnamed : (log_targets)1 << find_appender(settings, "stderr");
}

static void open_files(struct builder *builder, const struct weft_log_settings *settings)
{
    struct log_appender *appenders = builder->setup->appenders + LOG_BUILT_IN;
    for (size_t i = 0; i < settings->appenders.count; i++) {
        const char *const *path = &settings->appenders.items[i].path;
        if (is_set(*path) && !(appenders[i].file = log_file_open(*path)))
            refuse(builder, errno, path, "cannot open %.160s: %s", *path, strerror(errno));
    }
}

/* Files are opened last, so that settings with a mistake create no file. */
static weft_log_setup *build_setup(struct builder *builder, bool with_files)
{
    if (setjmp(builder->failed)) {
        weft_log_discard(builder->setup);
        errno = builder->error;
        return NULL;
    }
    fill_setup(builder, builder->settings);
    if (with_files)
        open_files(builder, builder->settings);
    return builder->setup;
}

bool log_check_settings(const struct weft_log_settings *settings, struct weft_log_problem *problem)
{
    struct builder builder = {.settings = settings, .problem = problem};
    weft_log_discard(build_setup(&builder, false));
    return builder.error == 0;
}

weft_log_setup *weft_log_prepare(const struct weft_log_settings *settings,
                                 struct weft_log_problem *problem)
{
    struct weft_log_problem unread;
    struct builder builder = {.settings = settings, .problem = problem ? problem : &unread};
    return build_setup(&builder, true);
}
