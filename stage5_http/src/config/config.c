/* Loading settings, and handing out those in force.
 *
 * A load has two halves. The first builds a private copy and does all that can fail; the second
 * swaps one pointer and cannot fail. A reader raises the reference count of the current copy, under
 * a lock that covers only that step, and whoever lowers it to 0 frees the copy. So no reader waits
 * for a load or sees half of one. Callbacks may park, so loads keep each other out with a flag, not
 * a lock.
 */
#include "../log/log_private.h"
#include "config_private.h"
#include <stdlib.h>
#include <weft/internal/errors.h>
#include <weft/internal/sized.h>
#include <weft/internal/spinlock.h>

struct weft_config {
    struct weft_config_options options;
    struct spinlock lock;
    struct config_copy *_Atomic current;

    atomic_bool busy; /* held to use the flags or to replace `current` */
    int flag_count;
    struct config_flag flags[WEFT_CONFIG_FLAGS_MAX];
    struct arena flag_texts;
};

static struct config_copy *new_copy(const weft_config *config)
{
    struct config_copy *copy = calloc(1, sizeof *copy + config->options.size);
    if (copy) {
        copy->users = 1;
        copy->options = config->options;
    }
    return copy;
}

void weft_config_release(const void *settings)
{
    struct config_copy *copy = settings ? config_copy_of(settings) : NULL;
    if (!copy || --copy->users > 0)
        return;
    if (copy->prepared && copy->options.finish)
        copy->options.finish(copy->values, copy->options.arg);
    arena_free(&copy->memory);
    free(copy);
}

const void *weft_config_acquire(weft_config *config)
{
    spin_lock(&config->lock);
    struct config_copy *copy = config->current;
    if (copy)
        copy->users++;
    spin_unlock(&config->lock);
    return copy ? copy->values : NULL;
}

bool weft_config_is_current(const weft_config *config, const void *settings)
{
    return settings && config->current == config_copy_of(settings);
}

/* False if there is no memory. */
static bool check_table(struct config_copy *scratch)
{
    if (!scratch->options.table || !scratch->options.table->name)
        panic("a table of settings needs a row");
    if (setjmp(scratch->failed) == 0)
        config_check_table(scratch, scratch->options.table, scratch->options.size, 1, false);
    else if (scratch->error_number != ENOMEM)
        panic("a setting has a bad default: %s", scratch->error.message);
    return !scratch->error_number;
}

weft_config *weft_config_create_sized(const struct weft_config_options *given, size_t given_size)
{
    weft_config *config = calloc(1, sizeof *config);
    struct config_copy *scratch = NULL;
    bool good = config &&
                sized_read(&config->options, sizeof config->options, given, given_size) == 0 &&
                (scratch = new_copy(config)) && check_table(scratch);
    weft_config_release(scratch ? scratch->values : NULL);
    if (good)
        return config;
    free(config);
    return NULL;
}

void weft_config_destroy(weft_config *config)
{
    if (!config)
        return;
    if (config->current)
        weft_config_release(config->current->values);
    arena_free(&config->flag_texts);
    free(config);
}

/* Starts a call that works on a new copy. Unless it fails, the caller holds `busy`. */
static struct config_copy *begin_work(weft_config *config, struct weft_config_error *error)
{
    struct config_copy *copy = new_copy(config);
    if (copy && !atomic_exchange(&config->busy, true))
        return copy;
    int number = copy ? EBUSY : ENOMEM;
    free(copy);
    if (error)
        snprintf(error->message, sizeof error->message, "%s",
                 number == EBUSY ? "another load is under way" : "out of memory");
    errno = number;
    return NULL;
}

static int end_work(weft_config *config, struct config_copy *copy, struct weft_config_error *error)
{
    int number = copy->error_number;
    if (number && error)
        *error = copy->error;
    weft_config_release(copy->values);
    config->busy = false;
    return errno_result(number);
}

/* It is tried on the defaults now, so that a program can tell bad usage from a bad file. */
static void add_flag(weft_config *config, struct config_copy *copy, const struct config_flag *flag)
{
    if (setjmp(copy->failed))
        return;
    config_bind_defaults(copy, copy->options.table, copy->values);
    config_bind_flag(copy, flag);
    if (config->flag_count == WEFT_CONFIG_FLAGS_MAX)
        config_fail(copy, nowhere, "%s: more than %d flags", flag->name, WEFT_CONFIG_FLAGS_MAX);
    struct arena *texts = &config->flag_texts;
    struct config_flag kept = {arena_printf(texts, "%s", flag->name),
                               arena_printf(texts, "%s", flag->path),
                               arena_printf(texts, "%s", flag->value)};
    if (!kept.name || !kept.path || !kept.value) {
        copy->error_number = ENOMEM;
        config_fail(copy, nowhere, "out of memory");
    }
    config->flags[config->flag_count++] = kept;
}

int weft_config_set(weft_config *config, const char *flag, const char *path, const char *value,
                    struct weft_config_error *error)
{
    struct config_copy *copy = begin_work(config, error);
    if (!copy)
        return -1;
    add_flag(config, copy, &(struct config_flag){flag, path, value});
    return end_work(config, copy, error);
}

static const struct weft_log_settings *log_settings_of(const struct config_copy *copy)
{
    for (const struct weft_setting *setting = copy->options.table; setting->name; setting++)
        if (setting->type == WEFT_CONFIG_LOG)
            return (const struct weft_log_settings *)(copy->values + setting->offset);
    return NULL;
}

/* Fills and checks a copy, with no effect on anything else. False after an error. */
static bool read_copy(const weft_config *config, struct config_copy *copy, const char *file,
                      bool refuse_empty_file)
{
    if (setjmp(copy->failed))
        return false;
    config_bind_defaults(copy, copy->options.table, copy->values);
    if (file)
        config_bind_file(copy, file);
    if (copy->file_is_empty && refuse_empty_file)
        config_fail(copy, nowhere,
                    "the file has become empty, perhaps because it is being saved; to go back to "
                    "the defaults, write {} in it");
    for (int i = 0; i < config->flag_count; i++)
        config_bind_flag(copy, &config->flags[i]);

    const struct weft_log_settings *log = log_settings_of(copy);
    struct weft_log_problem problem;
    if (log && !log_check_settings(log, &problem))
        config_refuse(copy, problem.field, "%s", problem.message);
    config_check_values(copy, copy->options.table, copy->values);
    return true;
}

/* Prepares a copy, and puts it in force unless that fails. */
static void install_copy(weft_config *config, struct config_copy *next)
{
    if (setjmp(next->failed))
        return;
    const struct weft_config_options *options = &next->options;
    const void *old = config->current ? config->current->values : NULL;
    if (old)
        config_compare(next, options->table, next->values, old, false);
    next->prepared = true;
    if ((options->prepare && options->prepare(next->values, old, options->arg)) ||
        next->error_number)
        config_refuse(next, NULL, "the settings were refused"); /* unless it gave a reason */
    const struct weft_log_settings *log = log_settings_of(next);
    struct weft_log_problem problem;
    weft_log_setup *log_setup = log ? weft_log_prepare(log, &problem) : NULL;
    if (log && !log_setup)
        config_refuse(next, problem.field, "%s", problem.message);

    /* From here on, nothing can fail. */
    if (log_setup)
        weft_log_install(log_setup);
    next->users++;
    spin_lock(&config->lock);
    config->current = next;
    spin_unlock(&config->lock);
    if (options->installed)
        options->installed(next->values, old, options->arg);
    if (old)
        config_compare(next, options->table, next->values, old, true);
    weft_config_release(old);
}

static int load(weft_config *config, const char *file, bool refuse_empty_file,
                struct weft_config_error *error)
{
    struct config_copy *next = begin_work(config, error);
    if (!next)
        return -1;
    if (read_copy(config, next, file, refuse_empty_file))
        install_copy(config, next);
    return end_work(config, next, error);
}

int weft_config_load(weft_config *config, const char *file, struct weft_config_error *error)
{
    return load(config, file, false, error);
}

int weft_config_reload(weft_config *config)
{
    const void *old = weft_config_acquire(config);
    if (!old)
        panic("weft_config_reload before the first load");
    const char *file = config_copy_of(old)->file;
    weft_logger *logger = weft_logger_get("config");
    struct weft_config_error error;
    /* Many editors empty a file and then write it again. A reload in between must not put the
     * defaults in force. */
    int number = load(config, file, !config_copy_of(old)->file_is_empty, &error) == 0 ? 0 : errno;
    if (number)
        weft_log_error(logger, "reload failed, keeping the old settings: %s", error.message);
    else
        weft_log_info(logger, "reloaded %s", file ? file : "the settings");
    weft_config_release(old);
    return errno_result(number);
}

const void *weft_config_preview(weft_config *config, const char *file,
                                struct weft_config_error *error)
{
    struct config_copy *copy = begin_work(config, error);
    if (!copy)
        return NULL;
    if (!read_copy(config, copy, file, false)) {
        end_work(config, copy, error);
        return NULL;
    }
    config->busy = false;
    return copy->values;
}
