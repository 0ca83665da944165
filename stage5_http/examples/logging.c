/* Two loggers, a level for each, and a pattern. With a FILE, lines also go there, and it rolls. */
#include <err.h>
#include <stdio.h>
#include <weft/weft.h>

WEFT_LOGGER(shop, "shop");
WEFT_LOGGER(orders, "shop.orders");

static void take_order(void *customer)
{
    weft_set_name("clerk");
    weft_log_debug(orders, "order from %s", (const char *)customer);
}

static void open_shop(void *arg)
{
    (void)arg;
    weft_log_info(shop, "open");
    weft_log_debug(shop, "not shown: only shop.orders is set to debug");
    struct weft_fiber_options detached = {.detached = true};
    if (!weft_spawn_with(take_order, "Ada", &detached) ||
        !weft_spawn_with(take_order, "Bob\nERROR forged", &detached))
        err(1, "weft_spawn_with");
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        fputs("usage: logging [FILE]\n", stderr);
        return 2;
    }
    struct weft_log_appender appenders[] = {
        {.name = "stdout", .pattern = "{level} {logger} ({fiber_name}) {message}"},
        {.name = "file", .path = argv[1], .max_size = 1024, .keep = 2},
    };
    struct weft_log_rule rules[] = {{.logger = "shop.orders", .level = WEFT_LOG_DEBUG}};
    struct weft_log_settings settings = {.appenders = {appenders, argc}, .loggers = {rules, 1}};

    struct weft_log_problem problem;
    weft_log_setup *setup = weft_log_prepare(&settings, &problem);
    if (!setup) {
        fprintf(stderr, "logging: %s\n", problem.message);
        return 1;
    }
    weft_log_install(setup);
    if (weft_run(1, open_shop, NULL) < 0)
        err(1, "weft_run");
    return 0;
}
