/* Typed settings: reading, flags, printing and reloading. */
#include "fibers.h"
#include "harness.h"
#include <stdatomic.h>
#include <weft/clock.h>
#include <weft/config.h>
#include <weft/fiber.h>
#include <weft/log.h>

/* A server's settings, with every type and shape. */
struct proxy {
    const char *prefix;
    WEFT_ITEMS(const char *) upstreams;
    weft_time timeout;
};

struct site {
    const char *root;
    bool index;
};

struct weight {
    const char *name;
    double value;
};

struct limits {
    int64_t body;
    weft_time idle;
};

struct settings {
    WEFT_ITEMS(const char *) listen;
    int64_t workers;
    bool verbose;
    const char *token;
    struct limits limits;
    WEFT_ITEMS(struct site) sites;
    WEFT_ITEMS(struct proxy) proxies;
    WEFT_ITEMS(struct weight) weights;
    struct weft_log_settings log;
    int *resource; /* not in the table: prepare makes it */
};

static char changes[256];
static atomic_int resources;

static void body_changed(const void *old_value, const void *new_value, void *arg)
{
    snprintf(strchr(arg, '\0'), 32, "%d>%d ", (int)*(const int64_t *)old_value,
             (int)*(const int64_t *)new_value);
}

static const char *check_address(const void *value)
{
    return strchr(*(const char *const *)value, ':') ? NULL : "expected HOST:PORT";
}

static const struct weft_setting proxy_table[] = {
    WEFT_SETTING_LIST(struct proxy, upstreams, WEFT_CONFIG_STRING, .required = true),
    WEFT_SETTING(struct proxy, timeout, WEFT_CONFIG_DURATION, .initial = "5s"),
    {0}};

static const struct weft_setting site_table[] = {
    WEFT_SETTING(struct site, root, WEFT_CONFIG_STRING, .required = true),
    WEFT_SETTING(struct site, index, WEFT_CONFIG_BOOL, .initial = "true"),
    {0}};

static const struct weft_setting limits_table[] = {
    WEFT_SETTING(struct limits, body, WEFT_CONFIG_SIZE, .initial = "1KiB", .changed = body_changed),
    WEFT_SETTING(struct limits, idle, WEFT_CONFIG_DURATION, .initial = "1m", .about = "One.\nTwo."),
    {0}};

static const struct weft_setting table[] = {
    WEFT_SETTING_LIST(struct settings, listen, WEFT_CONFIG_STRING, .initial = "[localhost:80]",
                      .restart = true, .check = check_address),
    WEFT_SETTING(struct settings, workers, WEFT_CONFIG_INT, .min = "0", .max = "256",
                 .restart = true),
    WEFT_SETTING(struct settings, verbose, WEFT_CONFIG_BOOL),
    WEFT_SETTING(struct settings, token, WEFT_CONFIG_STRING, .secret = true),
    WEFT_SETTING(struct settings, limits, WEFT_CONFIG_GROUP, .members = limits_table),
    WEFT_SETTING_LIST(struct settings, sites, WEFT_CONFIG_GROUP, .members = site_table),
    WEFT_SETTING_MAP(struct settings, proxies, WEFT_CONFIG_GROUP, .members = proxy_table),
    WEFT_SETTING_MAP(struct settings, weights, WEFT_CONFIG_FLOAT),
    WEFT_SETTING(struct settings, log, WEFT_CONFIG_LOG),
    {0}};

static int prepare(void *next, const void *old, void *arg)
{
    (void)old, (void)arg;
    struct settings *settings = next;
    settings->resource = calloc(1, sizeof(int));
    resources++;
    if (weft_self())
        weft_yield();
    for (size_t i = 0; i < settings->proxies.count; i++) {
        const char **upstream = settings->proxies.items[i].upstreams.items;
        if (strcmp(*upstream, "nowhere") == 0)
            return weft_config_refuse(next, upstream, "cannot resolve %s", *upstream);
    }
    return 0;
}

static void finish(void *settings, void *arg)
{
    (void)arg;
    free(((struct settings *)settings)->resource);
    resources--;
}

static weft_config *config;
static const struct settings *now; /* what is in force after the last load() */

static void start(void)
{
    ck_assert_int_eq(chdir(test_dir()), 0);
    weft_config_destroy(config);
    config = weft_config_create(&(struct weft_config_options){
        table, sizeof(struct settings), .prepare = prepare, .finish = finish, .arg = changes});
}

static void save(const char *text)
{
    FILE *file = fopen("f", "w");
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
}

/* Returns the error, or "". */
static const char *load(const char *text)
{
    static struct weft_config_error error;
    save(text);
    bool loaded = weft_config_load(config, "f", &error) == 0;
    now = weft_config_acquire(config);
    weft_config_release(now);
    return loaded ? "" : error.message;
}

static const char *set(const char *path, const char *value)
{
    static struct weft_config_error error;
    return weft_config_set(config, "--flag", path, value, &error) == 0 ? "" : error.message;
}

TEST(config_file_changes_only_what_it_mentions)
{
    start();
    ck_assert_ptr_null(weft_config_acquire(config));
    ck_assert_str_eq(load("workers: 0x10\nverbose: Yes\ntoken:\nlimits: {idle: 2s}\n"
                          "sites: {root: 007}\n"
                          "proxies:\n  /a: {upstreams: x}\n  /b: {upstreams: [y, z], timeout: 0}\n"
                          "weights: {a: 0.25}\n"),
                     "");
    ck_assert_str_eq(now->listen.items[0], "localhost:80");
    ck_assert(now->workers == 16 && now->verbose);
    ck_assert_str_eq(now->token, "");
    ck_assert(now->limits.body == 1024 && now->limits.idle == 2 * WEFT_SECOND);
    ck_assert(now->sites.count == 1 && now->sites.items[0].index);
    ck_assert_str_eq(now->sites.items[0].root, "007");
    const struct proxy *proxies = now->proxies.items;
    ck_assert_str_eq(proxies[1].prefix, "/b");
    ck_assert_str_eq(proxies[1].upstreams.items[1], "z");
    ck_assert(proxies[0].timeout == 5 * WEFT_SECOND && proxies[1].timeout == 0);
    ck_assert(now->weights.items[0].value == 0.25);
}

TEST(config_sizes_and_durations_are_exact)
{
    static const struct {
        const char *text;
        int64_t body, idle;
    } good[] = {
        {"limits: {body: 512, idle: 0.1s}", 512, 100 * WEFT_MS},
        {"limits: {body: 1.5 MiB, idle: 2 MIN}", 1572864, 120 * WEFT_SECOND},
        {"limits: {body: 10mb, idle: forever}", 10000000, WEFT_FOREVER},
        {"limits: {body: 4k, idle: 1.000000001s}", 4096, WEFT_SECOND + 1},
        {"limits: {body: 9223372036854775807, idle: 365d}", INT64_MAX, 31536000 * WEFT_SECOND},
    };
    start();
    for (int i = 0; i < COUNT(good); i++) {
        ck_assert_str_eq(load(good[i].text), "");
        ck_assert_int_eq(now->limits.body, good[i].body);
        ck_assert_int_eq(now->limits.idle, good[i].idle);
    }
    static const char *const bad[] = {"",    "-1",  "1.5", "1,5K",       "1.K",
                                      "1e3", "KiB", "1x",  "8388608TiB", "9223372036854775808"};
    for (int i = 0; i < COUNT(bad); i++)
        assert_contains(set("limits.body", bad[i]), "body must be a whole number of bytes");
}

TEST(config_errors_give_the_place_and_the_cause)
{
    static const char *const bad[][2] = {
        {"wrokers: 1", "f:1:1: unknown key \"wrokers\"; the nearest known key is \"workers\""},
        {"limits:\n  IDLE: 1s", "f:2:3: unknown key \"IDLE\"; the nearest known key is \"idle\""},
        {"\"a\\nb\": 1", "f:1:1: unknown key \"a?b\""},
        {"workers: 257", "f:1:10: workers must be at most 256, not \"257\""},
        {"workers: -1", "f:1:10: workers must be at least 0"},
        {"workers: 1.5", "f:1:10: workers must be a whole number"},
        {"workers: [1]", "f:1:10: workers needs a single value"},
        {"verbose: maybe", "f:1:10: verbose must be true or false"},
        {"token: \"a\\0\"", "f:1:8: token cannot hold a NUL"},
        {"limits: {idle: 30}", "f:1:16: idle must be a duration with a unit"},
        {"limits: 3", "f:1:9: limits must be a map"},
        {"weights: [1]", "f:1:10: weights must be a map"},
        {"weights: {a: .nan}", "f:1:14: weights must be a number"},
        {"listen: [a:1, ~]", "f:1:15: an item of listen has no value"},
        {"listen: [a:1, b]", "f:1:15: listen: expected HOST:PORT"},
        {"sites:\n- root: a\n- index: no", "f:3:3: root is required"},
        {"proxies:\n  /a:\n    upstreams: [nowhere]", "f:3:17: cannot resolve nowhere"},
        {"log: {level: loud}", "f:1:14: level must be one of inherit, trace, debug"},
        {"log: {to: [stderr, x]}", "f:1:20: no appender is named \"x\""},
        {"log: {loggers: {a..b: {}}}", "f:1:17: a name is"},
        {"log: {appenders: {a: {path: no/log}}}", "f:1:29: cannot open no/log: No such file"},
        {"- a", "f:1:1: the file must be a map"},
        {"token: *a", "f:1:8: aliases"},
    };
    start();
    for (int i = 0; i < COUNT(bad); i++) {
        assert_contains(load(bad[i][0]), bad[i][1]);
        ck_assert(!now && resources == 0);
    }
    struct weft_config_error error;
    assert_fails(weft_config_load(config, "missing", &error), ENOENT);
    assert_contains(error.message, "missing: No such file");
}

TEST(config_items_are_limited)
{
    start();
    static char text[32 + 4 * WEFT_CONFIG_ITEMS_MAX];
    char *end = stpcpy(text, "listen: [");
    for (int i = 0; i < WEFT_CONFIG_ITEMS_MAX; i++)
        end = stpcpy(end, "a:1,");
    stpcpy(end, "]");
    ck_assert_str_eq(load(text), "");
    stpcpy(end, "a:1]");
    ck_assert_str_eq(load(text), "f:1:9: listen has more than 4096 items");
}

TEST(config_flags_override_every_load)
{
    start();
    static const char *const flags[][2] = {{"listen", "[::1]:1"},
                                           {"listen", "b:2"},
                                           {"limits.body", "2"},
                                           {"proxies[/a.b].timeout", "1s"},
                                           {"proxies[/c].upstreams", "c"},
                                           {"sites", "{root: r}"},
                                           {"token", "null"},
                                           {"weights[w]", "2"}};
    for (int i = 0; i < COUNT(flags); i++)
        ck_assert_str_eq(set(flags[i][0], flags[i][1]), "");
    for (int i = 0; i < 2; i++) {
        ck_assert_str_eq(
            load("listen: f:1\nlimits: {body: 1, idle: 1s}\nproxies: {/a.b: {upstreams: a}}"), "");
        ck_assert_uint_eq(now->listen.count, 2);
        ck_assert_str_eq(now->listen.items[0], "[::1]:1");
        ck_assert(now->limits.body == 2 && now->limits.idle == WEFT_SECOND);
        ck_assert(now->proxies.count == 2 && now->proxies.items[0].timeout == WEFT_SECOND);
        ck_assert_str_eq(now->proxies.items[0].upstreams.items[0], "a");
        ck_assert_str_eq(now->sites.items[0].root, "r");
        ck_assert_str_eq(now->token, "null");
        ck_assert(now->weights.items[0].value == 2);
    }
    /* The map has grown since the file set this item, and the place still follows it. */
    ck_assert_str_eq(load("proxies: {/a.b: {upstreams: []}}"), "f:1:29: upstreams is required");

    assert_contains(set("limits.bdy", "1"), "--flag: unknown key \"bdy\"");
    assert_contains(set("proxies.a", "1"), "proxies[KEY]");
    assert_contains(set("workers.a", "1"), "no part");
    assert_contains(set("token", "\xff"), "UTF-8");
    ck_assert_str_eq(set("proxies[/a.b].upstreams", "nowhere"), "");
    ck_assert_str_eq(load(""), "--flag: cannot resolve nowhere");
}

TEST(config_print_reads_back_the_same)
{
    static const char *const awkward[] = {"",   "null", "1",     "a: b", "a:", "- a",  "#",
                                          "é ", "[a]",  "\"\\'", "a\nb", "~",  "\x7f", "a,b"};
    start();
    for (int i = 0; i < COUNT(awkward); i++) {
        char path[32];
        ck_assert_str_eq(set("proxies[/].upstreams", awkward[i]), "");
        if (i == 8)
            continue; /* a path cannot hold a key with ']' */
        snprintf(path, sizeof path, "weights[%s]", awkward[i]);
        ck_assert_str_eq(set(path, "0.30000000000000004"), "");
    }
    save("token: s3cret\nlimits: {body: 3000000, idle: 90s}\nsites: [root: a, root: b]\n"
         "log: {level: off, appenders: {a: {path: made, max_size: 1M}}, loggers: {x.y: {to: a}}}");
    const struct settings *preview = weft_config_preview(config, "f", NULL);
    ck_assert(access("made", F_OK) != 0 && resources == 0 && !weft_config_acquire(config));
    char *text = weft_config_print(preview, &(struct weft_config_print_options){.comments = true});
    assert_contains(text, "limits:\n  body: 3MB\n  # One.\n  # Two.\n  idle: 90s\n");
    assert_contains(text, "sites:\n  - root: a\n    index: true\n  - root: b\n");
    char *page = weft_config_print(preview, &(struct weft_config_print_options){false, true});
    ck_assert(strstr(text, "s3cret") && !strstr(page, "s3cret"));

    start();
    ck_assert_str_eq(load(text), "");
    for (int i = 0; i < COUNT(awkward); i++)
        ck_assert_str_eq(now->proxies.items[0].upstreams.items[i], awkward[i]);
    ck_assert(now->weights.items[3].value == 0.30000000000000004);
    ck_assert_str_eq(now->weights.items[3].name, "a: b");
    char *again = weft_config_print(now, &(struct weft_config_print_options){.comments = true});
    ck_assert_str_eq(again, text);
    free(again);
    free(page);
    free(text);
    weft_config_release(preview);
}

#define LOG_TO(path) "log: {appenders: {a: {path: " path ", pattern: '{message}'}}}\n"

TEST(config_reload_is_all_or_nothing)
{
    start();
    ck_assert_str_eq(load("limits: {body: 1}\n" LOG_TO("old")), "");
    const struct settings *held = weft_config_acquire(config);
    static const char *const bad[] = {
        "limits: {body: 2}\nworkers: 2\n" LOG_TO("new"),
        "limits: {body: 2}\nproxies: {/: {upstreams: nowhere}}\n" LOG_TO("new"),
        "limits: {body: 2}\n" LOG_TO("no/new")};
    for (int i = 0; i < COUNT(bad); i++) {
        save(bad[i]);
        assert_fails(weft_config_reload(config), EINVAL);
        ck_assert(weft_config_is_current(config, held) && resources == 1);
    }
    assert_contains(run_command("cat old").output,
                    "keeping the old settings: f:2:10: workers cannot change without a restart\n");
    assert_contains(run_command("cat old").output, "f:2:29: cannot open no/new");

    save("limits: {body: 3}\n" LOG_TO("new"));
    ck_assert_int_eq(weft_config_reload(config), 0);
    ck_assert_int_eq(weft_config_reload(config), 0);
    ck_assert_str_eq(changes, "1>3 ");
    ck_assert_str_eq(run_command("cat new").output, "reloaded f\nreloaded f\n");

    weft_config_destroy(config);
    ck_assert(held->limits.body == 1 && resources == 1);
    weft_config_release(held);
    ck_assert_int_eq(resources, 0);
}

enum { RELOADS = 200 };

TEST(config_reload_refuses_a_file_that_became_empty)
{
    start();
    ck_assert_str_eq(set("log.level", "error"), "");
    ck_assert_str_eq(load(""), "");
    ck_assert_int_eq(weft_config_reload(config), 0); /* it was empty before */
    ck_assert_str_eq(load(LOG_TO("log")), "");
    static const char *const empty[] = {"", " \r\n", "\xef\xbb\xbf", "# a heading\n", "---\n"};
    for (int i = 0; i < COUNT(empty); i++) {
        save(empty[i]);
        assert_fails(weft_config_reload(config), EINVAL);
        ck_assert(weft_config_is_current(config, now));
    }
    assert_contains(run_command("cat log").output, "f: the file has become empty");
    save("{}");
    ck_assert_int_eq(weft_config_reload(config), 0);
}

static void read_until_the_last(void *arg)
{
    (void)arg;
    for (int64_t seen = 0; seen < RELOADS;) {
        const struct settings *settings = weft_config_acquire(config);
        weft_yield();
        if (settings->limits.idle < seen ||
            strtol(settings->token, NULL, 10) != settings->limits.idle || *settings->resource != 0)
            ck_abort_msg("a reader saw half of a reload");
        seen = settings->limits.idle;
        weft_config_release(settings);
    }
}

FIBER_TEST(config_readers_never_see_half_a_reload, 2)
{
    start();
    weft_fiber *readers[2] = {NULL};
    for (int i = 0; i <= RELOADS; i++) {
        char text[64];
        snprintf(text, sizeof text, "token: %d\nlimits: {idle: %dns}", i, i);
        ck_assert_str_eq(load(text), "");
        for (int worker = 0; i == 0 && worker < 2; worker++)
            readers[worker] =
                weft_spawn_with(read_until_the_last, NULL,
                                &(struct weft_fiber_options){.pinned = true, .worker = worker});
    }
    weft_join(readers[0]);
    weft_join(readers[1]);
    ck_assert_int_eq(resources, 1);
}

static void load_too(void *arg)
{
    (void)arg;
    assert_fails(weft_config_load(config, NULL, NULL), EBUSY);
}

FIBER_TEST(config_loads_do_not_overlap, 1)
{
    start();
    weft_fiber *second = weft_spawn(load_too, NULL); /* it runs when `prepare` yields */
    ck_assert_int_eq(weft_config_load(config, NULL, NULL), 0);
    weft_join(second);
}

static void declare_a_bool_as_an_int(void)
{
    const struct weft_setting rows[] = {WEFT_SETTING(struct site, index, WEFT_CONFIG_INT), {0}};
    weft_config_create(&(struct weft_config_options){.table = rows, .size = sizeof(struct site)});
}

static void declare_a_bad_default(void)
{
    const struct weft_setting rows[] = {
        WEFT_SETTING(struct site, index, WEFT_CONFIG_BOOL, .initial = "2"), {0}};
    weft_config_create(&(struct weft_config_options){.table = rows, .size = sizeof(struct site)});
}

TEST(config_table_mistakes_stop_the_program)
{
    assert_panics(declare_a_bool_as_an_int, "index has a field of the wrong size");
    assert_panics(declare_a_bad_default, "bad default: index must be true or false");
}
