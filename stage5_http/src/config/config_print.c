/* Writing settings as YAML. */
#include "config_private.h"
#include <weft/internal/sized.h>

struct printer {
    FILE *out;
    bool hide_secrets;
    bool after_dash; /* the line is indented already */
};

static void print_group(struct printer *printer, const struct weft_setting *table,
                        const char *group, int indent, bool comments);

/* Prints what follows a key's colon. */
static void print_value(struct printer *printer, const struct weft_setting *setting,
                        const char *item, int indent, bool comments)
{
    if (config_members(setting)) {
        fputc('\n', printer->out);
        print_group(printer, config_members(setting), item, indent + 2, comments);
        return;
    }
    fputc(' ', printer->out);
    config_write_value(printer->out, setting, item + config_value_offset(setting));
    fputc('\n', printer->out);
}

static void print_items(struct printer *printer, const struct weft_setting *setting,
                        struct config_items all, int indent)
{
    FILE *out = printer->out;
    if (setting->shape == WEFT_CONFIG_LIST && (!setting->members || all.count == 0)) {
        fputs(" [", out);
        for (size_t i = 0; i < all.count; i++) {
            fputs(i > 0 ? ", " : "", out);
            config_write_value(out, setting, all.items + i * setting->size);
        }
        fputs("]\n", out);
        return;
    }
    fputs(all.count > 0 ? "\n" : " {}\n", out);
    for (size_t i = 0; i < all.count; i++) {
        const char *item = all.items + i * setting->size;
        fprintf(out, "%*s", indent, "");
        if (setting->shape == WEFT_CONFIG_MAP) {
            config_write_string(out, *(const char *const *)item);
            fputc(':', out);
            print_value(printer, setting, item, indent, false);
        } else {
            fputs("- ", out);
            printer->after_dash = true;
            print_group(printer, setting->members, item, indent + 2, false);
        }
    }
}

static void print_comment(FILE *out, const struct weft_setting *setting, int indent)
{
    for (const char *line = setting->about; line && *line;) {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "%*s# %.*s\n", indent, "", length, line);
        line += length + (line[length] == '\n');
    }
    if (setting->restart)
        fprintf(out, "%*s# A change needs a restart.\n", indent, "");
}

static void print_group(struct printer *printer, const struct weft_setting *table,
                        const char *group, int indent, bool comments)
{
    for (const struct weft_setting *setting = table; setting->name; setting++) {
        if (comments)
            print_comment(printer->out, setting, indent);
        fprintf(printer->out, "%*s%s:", printer->after_dash ? 0 : indent, "", setting->name);
        printer->after_dash = false;
        const char *field = group + setting->offset;
        if (setting->secret && printer->hide_secrets)
            fputs(" # hidden\n", printer->out);
        else if (setting->shape == WEFT_CONFIG_ONE)
            print_value(printer, setting, field, indent, comments);
        else
            print_items(printer, setting, config_items_at(field), indent + 2);
    }
}

char *weft_config_print_sized(const void *settings, const struct weft_config_print_options *given,
                              size_t given_size)
{
    struct weft_config_print_options options;
    if (sized_read(&options, sizeof options, given, given_size) < 0)
        return NULL;
    char *text = NULL;
    size_t size;
    struct printer printer = {.out = open_memstream(&text, &size),
                              .hide_secrets = options.hide_secrets};
    if (!printer.out)
        return NULL;
    print_group(&printer, config_copy_of(settings)->options.table, settings, 0, options.comments);
    return yaml_close_text(printer.out, &text);
}
