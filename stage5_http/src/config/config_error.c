/* Saying what is wrong with settings, and where.
 *
 * Each field that the file or a flag sets leaves an origin. So an error that is found later, with
 * only the field's address in hand, can still name the line or the flag that its value came from.
 */
#include "config_private.h"
#include <errno.h>

/* Only the first error counts. Its number is EINVAL, unless the caller has set another. */
__attribute__((format(printf, 3, 0))) static void
record_error(struct config_copy *copy, struct weft_yaml_place at, const char *format, va_list args)
{
    if (*copy->error.message)
        return;
    if (!copy->error_number)
        copy->error_number = EINVAL;
    char *text = copy->error.message;
    size_t size = sizeof copy->error.message, used = 0;
    if (copy->flag || (copy->file && at.line == 0))
        used = snprintf(text, size, "%.250s: ", copy->flag ? copy->flag : copy->file);
    else if (copy->file)
        used = snprintf(text, size, "%.250s:%d:%d: ", copy->file, at.line, at.column);
    vsnprintf(text + used, size - used, format, args);
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            *text = '?';
}

void config_fail(struct config_copy *copy, struct weft_yaml_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record_error(copy, place, format, args);
    va_end(args);
    longjmp(copy->failed, 1);
}

/* A field that kept its default is blamed on the smallest group around it that has an origin. */
int weft_config_refuse(void *next, const void *field, const char *format, ...)
{
    struct config_copy *copy = config_copy_of(next);
    const struct config_origin *best = NULL;
    for (const struct config_origin *origin = copy->origins; origin; origin = origin->next)
        if ((uintptr_t)field - origin->start < origin->size && (!best || origin->size < best->size))
            best = origin;
    copy->flag = best ? best->flag : NULL;
    va_list args;
    va_start(args, format);
    record_error(copy, best ? best->place : nowhere, format, args);
    va_end(args);
    return -1;
}

void *config_allocate(struct config_copy *copy, size_t size)
{
    void *memory = arena_alloc_zeroed(&copy->memory, size);
    if (memory)
        return memory;
    copy->error_number = ENOMEM;
    config_fail(copy, nowhere, "out of memory");
}

void config_note_origin(struct config_copy *copy, const void *field, size_t size,
                        struct weft_yaml_place place)
{
    if (copy->defaults > 0)
        return;
    struct config_origin *origin = config_allocate(copy, sizeof *origin);
    *origin =
        (struct config_origin){copy->origins, (uintptr_t)field, size, place, copy->flag, false};
    copy->origins = origin;
}

enum { KEY_SHOWN = 64 };

/* Levenshtein's distance, ignoring case, kept in one row. */
static int edit_distance(const char *known, const char *key, int length)
{
    int row[KEY_SHOWN + 1] = {0};
    for (int i = 0; i <= length; i++)
        row[i] = i;
    for (; *known; known++) {
        int diagonal = row[0]++;
        for (int i = 1; i <= length; i++) {
            int replace = diagonal + (strncasecmp(known, &key[i - 1], 1) != 0);
            int add_or_drop = 1 + (row[i] < row[i - 1] ? row[i] : row[i - 1]);
            diagonal = row[i];
            row[i] = replace < add_or_drop ? replace : add_or_drop;
        }
    }
    return row[length];
}

const struct weft_setting *config_find_member(struct config_copy *copy,
                                              const struct weft_setting *table, const char *key,
                                              size_t length, struct weft_yaml_place place)
{
    const struct weft_setting *nearest = table;
    for (const struct weft_setting *member = table; member->name; member++)
        if (strlen(member->name) == length && memcmp(member->name, key, length) == 0)
            return member;
    int shown = length < KEY_SHOWN ? (int)length : KEY_SHOWN;
    for (const struct weft_setting *member = table; member->name; member++)
        if (edit_distance(member->name, key, shown) < edit_distance(nearest->name, key, shown))
            nearest = member;
    config_fail(copy, place, "unknown key \"%.*s\"; the nearest known key is \"%s\"", shown, key,
                nearest->name);
}
