/* How struct weft_log_settings is written in YAML: the table behind WEFT_CONFIG_LOG. */
#include "config_private.h"

static const char *const levels[] = {"inherit", "trace", "debug", "info",
                                     "warn",    "error", "off",   NULL};

static const struct weft_setting appender_table[] = {
    WEFT_SETTING(struct weft_log_appender, type, WEFT_CONFIG_STRING),
    WEFT_SETTING(struct weft_log_appender, path, WEFT_CONFIG_STRING),
    WEFT_SETTING(struct weft_log_appender, max_size, WEFT_CONFIG_SIZE),
    WEFT_SETTING(struct weft_log_appender, keep, WEFT_CONFIG_INT, .initial = "5", .min = "1"),
    WEFT_SETTING(struct weft_log_appender, pattern, WEFT_CONFIG_STRING,
                 .initial = "'" WEFT_LOG_PATTERN "'"),
    WEFT_SETTING(struct weft_log_appender, level, WEFT_CONFIG_CHOICE, .choices = levels,
                 .initial = "trace"),
    {0},
};

static const struct weft_setting rule_table[] = {
    WEFT_SETTING(struct weft_log_rule, level, WEFT_CONFIG_CHOICE, .choices = levels),
    WEFT_SETTING_LIST(struct weft_log_rule, to, WEFT_CONFIG_STRING),
    {0},
};

const struct weft_setting config_log_table[] = {
    WEFT_SETTING(
        struct weft_log_settings, level, WEFT_CONFIG_CHOICE, .choices = levels, .initial = "info",
        .about = "The least level that is logged: trace, debug, info, warn, error or off."),
    WEFT_SETTING_LIST(struct weft_log_settings, to, WEFT_CONFIG_STRING,
                      .about = "Where lines go. If empty: the appenders that nothing else names, "
                               "or else stderr."),
    WEFT_SETTING_LIST(struct weft_log_settings, access, WEFT_CONFIG_STRING,
                      .about = "Where the access log goes. If empty, there is none."),
    WEFT_SETTING_MAP(struct weft_log_settings, appenders, WEFT_CONFIG_GROUP,
                     .members = appender_table,
                     .about = "Places to write to, by name: type, path, max_size, keep, pattern, "
                              "level."),
    WEFT_SETTING_MAP(struct weft_log_settings, loggers, WEFT_CONFIG_GROUP, .members = rule_table,
                     .about = "Loggers that differ from their parents, by name: level, to."),
    {0},
};
