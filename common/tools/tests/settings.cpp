// Exits with 0 if a table of settings that is written in C++ loads as it would in C.
#include <cstring>
#include <weft/weft.h>

struct limits {
    int64_t body;
};

struct settings {
    weft_time every;
    WEFT_ITEMS(const char *) names;
    struct limits limits;
};

static const weft_setting limits_table[] = {
    WEFT_SETTING(struct limits, body, WEFT_CONFIG_SIZE, .initial = "1KiB"),
    {},
};

static const weft_setting table[] = {
    WEFT_SETTING(struct settings, every, WEFT_CONFIG_DURATION, .initial = "1s", .min = "1ms",
                 .about = "Members may come in any order."),
    WEFT_SETTING_LIST(struct settings, names, WEFT_CONFIG_STRING, .initial = "[a, b]"),
    WEFT_SETTING(struct settings, limits, WEFT_CONFIG_GROUP, .members = limits_table),
    {},
};

int main()
{
    weft_config_options options = {};
    options.table = table;
    options.size = sizeof(settings);
    weft_config *config = weft_config_create(&options);
    if (!config || weft_config_load(config, nullptr, nullptr) < 0)
        return 1;
    auto loaded = static_cast<const settings *>(weft_config_acquire(config));
    return !(loaded->every == WEFT_SECOND && loaded->names.count == 2 &&
             std::strcmp(loaded->names.items[1], "b") == 0 && loaded->limits.body == 1024 &&
             std::strcmp(table[0].min, "1ms") == 0);
}
