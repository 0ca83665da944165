/* Logs a greeting again and again, with settings that SIGHUP reloads. SIGINT or SIGTERM ends it.
 *
 *     greeter --config stage5_http/examples/greeter.yaml --every 500ms
 */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

WEFT_LOGGER(logger, "greeter");

struct settings {
    int64_t workers;
    weft_time every;
    const char *greeting;
    WEFT_ITEMS(const char *) names;
    struct weft_log_settings log;
};

static void greeting_changed(const void *old_value, const void *new_value, void *arg)
{
    (void)arg;
    weft_log_info(logger, "%s is now %s", *(const char *const *)old_value,
                  *(const char *const *)new_value);
}

static const struct weft_setting table[] = {
    WEFT_SETTING(struct settings, workers, WEFT_CONFIG_INT, .initial = "1", .min = "1",
                 .max = "256", .restart = true, .about = "Threads that run fibers."),
    WEFT_SETTING(struct settings, every, WEFT_CONFIG_DURATION, .initial = "1s", .min = "1ms",
                 .about = "The time between greetings."),
    WEFT_SETTING(struct settings, greeting, WEFT_CONFIG_STRING, .initial = "Hello",
                 .changed = greeting_changed, .about = "What to say."),
    WEFT_SETTING_LIST(struct settings, names, WEFT_CONFIG_STRING, .initial = "[world]",
                      .required = true, .about = "Whom to greet."),
    WEFT_SETTING(struct settings, log, WEFT_CONFIG_LOG),
    {0},
};

static void greet(void *config)
{
    weft_time pause;
    do {
        const struct settings *settings = weft_config_acquire(config);
        for (size_t i = 0; i < settings->names.count; i++)
            weft_log_info(logger, "%s, %s", settings->greeting, settings->names.items[i]);
        pause = settings->every;
        weft_config_release(settings);
    } while (weft_sleep(pause) == 0);
}

static void run(void *config)
{
    weft_signals *signals = weft_signals_open((int[]){SIGHUP, SIGINT, SIGTERM}, 3);
    weft_fiber *greeter = signals ? weft_spawn(greet, config) : NULL;
    if (!greeter)
        err(1, "cannot start");
    int number;
    while ((number = weft_signals_wait(signals)) == SIGHUP)
        weft_config_reload(config);
    if (number < 0)
        err(1, "cannot wait for a signal");
    weft_cancel(greeter);
    weft_join(greeter);
    weft_signals_close(signals);
}

static void print_settings(const struct settings *settings)
{
    char *text = weft_config_print(settings, &(struct weft_config_print_options){.comments = true});
    if (!text || fputs(text, stdout) < 0 || fflush(stdout) != 0)
        err(1, "cannot print");
    free(text);
}

int main(int argc, char **argv)
{
    weft_config *config = weft_config_create(
        &(struct weft_config_options){.table = table, .size = sizeof(struct settings)});
    if (!config)
        err(1, "cannot start");

    static const struct option options[] = {{"config", required_argument, NULL, 'c'},
                                            {"print-config", no_argument, NULL, 'p'},
                                            {"every", required_argument, NULL, 'e'},
                                            {"name", required_argument, NULL, 'n'},
                                            {0}};
    struct weft_config_error error;
    const char *file = NULL;
    bool print = false;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?')
            exit(2);
        if (option == 'c')
            file = optarg;
        print |= option == 'p';
        if ((option == 'e' && weft_config_set(config, "--every", "every", optarg, &error) != 0) ||
            (option == 'n' && weft_config_set(config, "--name", "names", optarg, &error) != 0))
            errx(errno == ENOMEM ? 1 : 2, "%s", error.message);
    }
    if (optind < argc)
        errx(2, "usage: greeter [--config FILE] [--print-config] [--every TIME] [--name NAME]...");

    const struct settings *settings = NULL;
    if (print)
        settings = weft_config_preview(config, file, &error);
    else if (weft_config_load(config, file, &error) == 0)
        settings = weft_config_acquire(config);
    if (!settings)
        errx(1, "%s", error.message);
    int workers = (int)settings->workers;
    if (print)
        print_settings(settings);
    weft_config_release(settings);

    if (!print && weft_run(workers, run, config) != 0)
        err(1, "cannot run");
    weft_config_destroy(config);
    return 0;
}
