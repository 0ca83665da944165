/* One value of a setting: reading it from text, and writing text that reads back the same. */
#include "../base/utf8.h"
#include "config_private.h"
#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <weft/clock.h>
#include <weft/internal/errors.h>

struct unit {
    const char *name;
    int64_t factor;
};

/* A value is printed in the first unit that divides it. Units after the one of factor 1 are only
 * read. K, M, G and T alone are powers of two, as they are for ls and nginx. */
static const struct unit size_units[] = {
    {"TiB", 1LL << 40}, {"TB", 1000000000000}, {"GiB", 1 << 30},
    {"GB", 1000000000}, {"MiB", 1 << 20},      {"MB", 1000000},
    {"KiB", 1 << 10},   {"KB", 1000},          {"", 1},
    {"B", 1},           {"K", 1 << 10},        {"M", 1 << 20},
    {"G", 1 << 30},     {"T", 1LL << 40},      {NULL, 0}};

static const struct unit time_units[] = {{"d", 86400 * WEFT_SECOND},
                                         {"h", 3600 * WEFT_SECOND},
                                         {"m", 60 * WEFT_SECOND},
                                         {"s", WEFT_SECOND},
                                         {"ms", WEFT_MS},
                                         {"us", WEFT_US},
                                         {"ns", 1},
                                         {"min", 60 * WEFT_SECOND},
                                         {NULL, 0}};

/* Reads a number and its unit, in whole numbers throughout: 0.1s must be exactly 100 ms. */
static bool parse_quantity(const char *text, const struct unit *unit, int64_t *value)
{
    if (!isdigit((unsigned char)*text))
        return false;
    int64_t digits = 0, divisor = 1;
    for (bool fraction = false; isdigit((unsigned char)*text); text++) {
        if (__builtin_mul_overflow(digits, 10, &digits) ||
            __builtin_add_overflow(digits, *text - '0', &digits) ||
            (fraction && __builtin_mul_overflow(divisor, 10, &divisor)))
            return false;
        if (!fraction && text[1] == '.' && isdigit((unsigned char)text[2])) {
            fraction = true;
            text++;
        }
    }
    text += strspn(text, " ");
    *value = 0;
    if (digits == 0 && !*text)
        return true;
    while (unit->name && strcasecmp(unit->name, text) != 0)
        unit++;
    int64_t factor = unit->factor;
    for (; divisor > 1 && factor % 10 == 0; divisor /= 10)
        factor /= 10;
    if (!unit->name || __builtin_mul_overflow(digits, factor, value) || *value % divisor != 0)
        return false;
    *value /= divisor;
    return true;
}

static void write_quantity(FILE *out, int64_t value, const struct unit *unit)
{
    while (value % unit->factor != 0)
        unit++;
    fprintf(out, "%" PRId64 "%s", value / unit->factor, value ? unit->name : "");
}

static int find_word(const char *const *words, const char *text)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], text) == 0)
            return i;
    return -1;
}

/* Returns NULL, or what was expected instead. */
static const char *parse(const struct weft_setting *setting, const char *text,
                         union config_value *value)
{
    /* YAML 1.2 reads "no" as text. Here the table asks for a bool, so it is safe to take it. */
    static const char *const truths[] = {"false", "true", "no", "yes", "off", "on", NULL};
    switch (setting->type) {
    case WEFT_CONFIG_BOOL:
        value->truth = find_word(truths, text) % 2 == 1;
        return find_word(truths, text) >= 0 ? NULL : "true or false";
    case WEFT_CONFIG_INT:
        return yaml_to_int(text, &value->number) == 0 ? NULL : "a whole number of up to 64 bits";
    case WEFT_CONFIG_FLOAT:
        return yaml_to_float(text, &value->real) == 0 && isfinite(value->real) ? NULL : "a number";
    case WEFT_CONFIG_SIZE:
        return parse_quantity(text, size_units, &value->number)
                   ? NULL
                   : "a whole number of bytes, such as 512, 64KiB or 1.5GB";
    case WEFT_CONFIG_DURATION:
        value->number = WEFT_FOREVER;
        return strcasecmp(text, "forever") == 0 || parse_quantity(text, time_units, &value->number)
                   ? NULL
                   : "a duration with a unit, such as 250ms, 30s or 5m";
    case WEFT_CONFIG_CHOICE:
        value->choice = find_word(setting->choices, text);
        return value->choice >= 0 ? NULL : "one of";
    default:
        value->text = text;
        return utf8_is_whole(text, strlen(text)) ? NULL : "UTF-8 text";
    }
}

/* Whether `value` lies beyond a limit: below it if `side` is -1, above it if 1. */
static bool is_beyond(const struct weft_setting *setting, union config_value value,
                      const char *limit, int side)
{
    union config_value edge = {.number = 0};
    if (!limit)
        return false;
    if (setting->type < WEFT_CONFIG_INT || setting->type > WEFT_CONFIG_DURATION ||
        parse(setting, limit, &edge))
        panic("the setting %s has a bad limit, \"%s\"", setting->name, limit);
    if (setting->type == WEFT_CONFIG_FLOAT)
        return side < 0 ? value.real < edge.real : value.real > edge.real;
    return side < 0 ? value.number < edge.number : value.number > edge.number;
}

bool config_parse_value(const struct weft_setting *setting, const char *text,
                        union config_value *value, char *expected, size_t size)
{
    const char *wanted = parse(setting, text, value);
    if (wanted) {
        size_t used = snprintf(expected, size, "%s", wanted);
        for (int i = 0; setting->choices && setting->choices[i] && used < size; i++)
            used += snprintf(expected + used, size - used, i ? ", %s" : " %s", setting->choices[i]);
    } else if (is_beyond(setting, *value, setting->min, -1)) {
        snprintf(expected, size, "at least %s", setting->min);
    } else if (is_beyond(setting, *value, setting->max, 1)) {
        snprintf(expected, size, "at most %s", setting->max);
    } else {
        return true;
    }
    return false;
}

/* The other types are pointers, doubles and int64_t. */
size_t config_value_size(enum weft_setting_type type)
{
    if (type == WEFT_CONFIG_BOOL)
        return sizeof(bool);
    return type == WEFT_CONFIG_CHOICE ? sizeof(int) : sizeof(int64_t);
}

bool config_values_equal(const struct weft_setting *setting, const void *a, const void *b)
{
    if (setting->type == WEFT_CONFIG_STRING)
        return strcmp(*(const char *const *)a, *(const char *const *)b) == 0;
    return memcmp(a, b, config_value_size(setting->type)) == 0;
}

/* Quotes are left out only where that is safe in any position. */
void config_write_string(FILE *out, const char *text)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                               "0123456789_./:-";
    size_t length = strlen(text);
    if (yaml_kind_of(text) == WEFT_YAML_STRING && strspn(text, safe) == length &&
        !yaml_is_one_of(text[0], ":-") && text[length - 1] != ':')
        fputs(text, out);
    else
        yaml_write_quoted(out, text, length);
}

/* 15 digits show 0.1 as 0.1, and 17 always read back the same. */
static void write_float(FILE *out, double value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
    char text[32];
    double again = 0;
    snprintf(text, sizeof text, "%.15g", value);
    bool exact = yaml_to_float(text, &again) == 0 && again == value;
    fprintf(out, "%.*g", exact ? 15 : 17, value);
    uselocale(before);
    freelocale(plain);
}

void config_write_value(FILE *out, const struct weft_setting *setting, const void *from)
{
    union config_value value = {.number = 0};
    memcpy(&value, from, config_value_size(setting->type));
    enum weft_setting_type type = setting->type;
    if (type == WEFT_CONFIG_BOOL)
        fputs(value.truth ? "true" : "false", out);
    else if (type == WEFT_CONFIG_INT)
        fprintf(out, "%" PRId64, value.number);
    else if (type == WEFT_CONFIG_FLOAT)
        write_float(out, value.real);
    else if (type == WEFT_CONFIG_DURATION && value.number == WEFT_FOREVER)
        fputs("forever", out);
    else if (type == WEFT_CONFIG_DURATION || type == WEFT_CONFIG_SIZE)
        write_quantity(out, value.number, type == WEFT_CONFIG_SIZE ? size_units : time_units);
    else if (type == WEFT_CONFIG_CHOICE)
        config_write_string(out, setting->choices[value.choice]);
    else
        config_write_string(out, value.text);
}
