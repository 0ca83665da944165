/* Loggers, patterns, rolling files and the access log. */
#include "fibers.h"
#include "harness.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <weft/fiber.h>
#include <weft/log.h>

WEFT_LOGGER(shop, "shop");
WEFT_LOGGER(orders, "shop.orders");

static const char *file_text(const char *name)
{
    return run_command("cat %s", name).output;
}

static void install(struct weft_log_settings settings)
{
    struct weft_log_problem problem = {0};
    weft_log_setup *setup = weft_log_prepare(&settings, &problem);
    ck_assert_msg(setup, "%s", problem.message);
    weft_log_install(setup);
}

/* Sends every line to the file "log" in the test's folder. */
static void log_to(const char *pattern, int64_t max_size, int keep)
{
    ck_assert_int_eq(chdir(test_dir()), 0);
    struct weft_log_appender file = {
        .name = "main", .path = "log", .pattern = pattern, .max_size = max_size, .keep = keep};
    install((struct weft_log_settings){.appenders = {&file, 1}});
}

static void log_with_defaults(void)
{
    weft_log_debug(shop, "hidden");
    weft_log_warn(orders, "shown %d", 1);
}

TEST(log_goes_to_stderr_by_default)
{
    setenv("TZ", "XXX+3:30", 1);
    tzset();
    const char *output = run_function(log_with_defaults).output;
    ck_assert_str_eq(output + strlen("2000-01-01T00:00:00.000"),
                     "-03:30 WARN shop.orders [-:-] shown 1\n");
}

static void log_and_print_with_stdout_closed(void)
{
    close(STDOUT_FILENO);
    log_to("{message}", 0, 0);
    dprintf(STDOUT_FILENO, "printed\n");
    weft_log_info(shop, "logged");
}

TEST(log_file_does_not_take_the_place_of_a_closed_standard_descriptor)
{
    ck_assert_int_eq(chdir(test_dir()), 0);
    ck_assert_int_eq(run_function(log_and_print_with_stdout_closed).status, 0);
    ck_assert_str_eq(file_text("log"), "logged\n");
}

TEST(log_levels_are_inherited_and_a_disabled_line_is_not_evaluated)
{
    log_to("{logger} {message}", 0, 0);
    int evaluated = 0;
    weft_log_debug(orders, "%d", ++evaluated);
    weft_logger_set_level(shop, WEFT_LOG_DEBUG);
    weft_log_debug(orders, "%d", ++evaluated);
    weft_log_debug(weft_logger_get("shop.later.child"), "new");
    weft_log_debug(weft_logger_get("shopping"), "no relation");
    weft_logger_set_level(orders, WEFT_LOG_OFF);
    weft_log_error(orders, "off");
    weft_log_info(weft_logger_get(""), "top");
    ck_assert_str_eq(file_text("log"), "shop.orders 1\nshop.later.child new\nroot top\n");
    ck_assert_ptr_eq(weft_logger_get("shop.orders"), orders);
}

TEST(log_lines_go_to_the_nearest_ancestors_appenders)
{
    ck_assert_int_eq(chdir(test_dir()), 0);
    struct weft_log_appender files[] = {
        {.name = "rest", .path = "rest", .pattern = "{message}"},
        {.name = "all", .path = "all", .pattern = "{message}"},
        {.name = "bad", .path = "bad", .pattern = "{message}", .level = WEFT_LOG_ERROR}};
    struct weft_log_rule rules[] = {{.logger = "shop", .to = {(const char *[]){"all", "bad"}, 2}},
                                    {.logger = "shop.orders", .level = WEFT_LOG_TRACE}};
    install((struct weft_log_settings){.appenders = {files, 3}, .loggers = {rules, 2}});
    weft_log_trace(orders, "a");
    weft_log_trace(shop, "b");
    weft_log_error(shop, "c");
    weft_log_info(weft_logger_get("other"), "d");
    ck_assert_str_eq(file_text("all"), "a\nc\n");
    ck_assert_str_eq(file_text("bad"), "c\n");
    ck_assert_str_eq(file_text("rest"), "d\n");
}

FIBER_TEST(log_pattern_has_every_field, 1)
{
    log_to("{{{level}} {logger} {worker} {fiber} {fiber_name} {file}:{line} {time:%%} {message}", 0,
           0);
    weft_set_name("clerk");
    errno = ENOENT;
    weft_log_write(orders, WEFT_LOG_ERROR, "a.c", 7, "{level} %m");
    ck_assert_int_eq(errno, ENOENT);
    char expected[128];
    snprintf(expected, sizeof expected, "{ERROR} shop.orders 0 %d clerk a.c:7 %% {level} %s\n",
             (int)weft_fiber_id(weft_self()), strerror(ENOENT));
    ck_assert_str_eq(file_text("log"), expected);
}

TEST(log_escapes_control_characters_and_bad_utf8)
{
    log_to("{message}", 0, 0);
    weft_log_info(shop, "%s", "a\r\nb\t\x1b[2J\x7f \xc2\x9b \xff \xe2\x80\xa8 é");
    ck_assert_str_eq(file_text("log"),
                     "a\\r\\nb\\t\\x1b[2J\\x7f \\xc2\\x9b \\xff \\xe2\\x80\\xa8 é\n");
}

TEST(log_cuts_a_long_line)
{
    log_to("{message}", 0, 0);
    weft_log_info(shop, "%9000s", "end");
    const char *text = file_text("log");
    ck_assert_uint_eq(strlen(text), WEFT_LOG_LINE_MAX);
    ck_assert_str_eq(text + WEFT_LOG_LINE_MAX - 5, " ...\n");
}

TEST(log_rolls_by_size_and_keeps_the_newest)
{
    log_to("{message}", 4, 2);
    for (int i = 1; i <= 9; i++)
        weft_log_info(shop, "%d", i);
    ck_assert_str_eq(run_command("ls log*; cat log.2 log.1 log").output,
                     "log\nlog.1\nlog.2\n5\n6\n7\n8\n9\n");
}

enum { WRITERS = 4, LINES = 500 };

static void write_lines(void *arg)
{
    for (int i = 0; i < LINES; i++)
        weft_log_info(shop, "%s %04d", (const char *)arg, i);
}

static void *write_lines_on_a_thread(void *arg)
{
    write_lines(arg);
    return NULL;
}

FIBER_TEST(log_loses_nothing_while_it_rolls_and_reloads, 3)
{
    log_to("{message}", 700, WEFT_LOG_KEEP_MAX);
    pthread_t threads[2];
    ck_assert_int_eq(pthread_create(&threads[0], NULL, write_lines_on_a_thread, "a"), 0);
    ck_assert_int_eq(pthread_create(&threads[1], NULL, write_lines_on_a_thread, "b"), 0);
    weft_fiber *fibers[] = {weft_spawn(write_lines, "c"), weft_spawn(write_lines, "d")};
    for (int i = 0; i < 200; i++)
        log_to("{message}", 700, WEFT_LOG_KEEP_MAX);
    for (int i = 0; i < 2; i++) {
        weft_join(fibers[i]);
        pthread_join(threads[i], NULL);
    }
    const char *text = file_text("$(ls log* | sort -t. -k2 -rn)");
    int next[WRITERS] = {0};
    for (; *text; text += strlen("a 0000\n"))
        ck_assert_int_eq(strtol(text + 1, NULL, 10), next[*text - 'a']++);
    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(next[i], LINES);
    ck_assert_str_eq(run_command("find log* -size +700c").output, "");
}

TEST(log_reopens_a_file_that_was_moved)
{
    log_to("{message}", 0, 0);
    ck_assert_int_eq(rename("log", "moved"), 0);
    weft_log_info(shop, "before");
    log_to("{message}", 0, 0);
    weft_log_info(shop, "after");
    ck_assert_str_eq(file_text("moved"), "before\n");
    ck_assert_str_eq(file_text("log"), "after\n");
}

static void fail_to_roll(void)
{
    log_to("{message}", 2, 1);
    ck_assert_int_eq(mkdir("log.1", 0700), 0);
    for (int i = 1; i <= 4; i++)
        weft_log_info(shop, "%d", i);
}

TEST(log_keeps_writing_when_it_cannot_roll)
{
    const char *output = run_function(fail_to_roll).output;
    assert_contains(output, "cannot roll");
    ck_assert_str_eq(strchr(output, '\n'), "\n");
    ck_assert_str_eq(run_command("cat %s/log", test_dir()).output, "1\n2\n3\n4\n");
}

static void fill_the_disk(void)
{
    log_to("{message}", 0, 0);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){2500, before.rlim_max});
    for (int i = 0; i < 5; i++)
        weft_log_info(shop, "%999d", i);
    setrlimit(RLIMIT_FSIZE, &before);
    weft_log_info(shop, "back");
}

TEST(log_reports_a_full_disk_once_and_recovers)
{
    struct outcome outcome = run_function(fill_the_disk);
    ck_assert_int_eq(outcome.status, 0);
    assert_contains(outcome.output, "cannot write to");
    const char *second = strchr(outcome.output, '\n') + 1;
    assert_contains(second, "3 log lines were dropped");
    ck_assert_str_eq(strchr(second, '\n'), "\n");
    ck_assert_str_eq(run_command("tail -n 1 %s/log", test_dir()).output, "back\n");
}

static void keep_after_yielding(const struct weft_log_record *record, const char *line,
                                size_t length, void *arg)
{
    weft_yield();
    snprintf(arg, 64, "%s|%.*s", record->message, (int)length, line);
}

static void install_defaults(void *arg)
{
    (void)arg;
    install((struct weft_log_settings){0});
}

FIBER_TEST(log_appender_of_ones_own_may_wait_through_a_reload, 1)
{
    char kept[64] = "";
    ck_assert_int_eq(weft_log_add_type("memory", keep_after_yielding, kept), 0);
    assert_fails(weft_log_add_type("file", keep_after_yielding, kept), EEXIST);
    struct weft_log_appender own = {.name = "own", .type = "memory", .pattern = "<{message}>"};
    install((struct weft_log_settings){.appenders = {&own, 1}});
    weft_fiber *reloader = weft_spawn(install_defaults, NULL);
    weft_log_info(shop, "a\tb");
    weft_join(reloader);
    ck_assert_str_eq(kept, "a\tb|<a\\tb>\n");
}

TEST(log_bad_settings_name_the_field_and_change_nothing)
{
    log_to("{message}", 0, 0);
    struct weft_log_appender bad[] = {{.name = "a", .path = "no/such/folder"},
                                      {.name = "a", .pattern = "{mesage}"},
                                      {.name = "a", .pattern = "{time:%H"},
                                      {.name = "a", .type = "pigeon"},
                                      {.name = "a", .type = "file"},
                                      {.name = "a", .max_size = 1},
                                      {.name = "a b"}};
    const void *fields[] = {&bad[0].path, &bad[1].pattern,  &bad[2].pattern, &bad[3].type,
                            &bad[4].type, &bad[5].max_size, &bad[6].name};
    for (int i = 0; i < COUNT(bad); i++) {
        struct weft_log_settings settings = {.level = WEFT_LOG_OFF, .appenders = {&bad[i], 1}};
        struct weft_log_problem problem;
        ck_assert_ptr_null(weft_log_prepare(&settings, &problem));
        ck_assert_int_eq(errno, i == 0 ? ENOENT : EINVAL);
        ck_assert_ptr_eq(problem.field, fields[i]);
    }
    weft_log_info(shop, "still here");
    ck_assert_str_eq(file_text("log"), "still here\n");
}

TEST(log_access_is_in_the_common_log_format)
{
    setenv("TZ", "XXX+7", 1);
    tzset();
    ck_assert_int_eq(chdir(test_dir()), 0);
    ck_assert(!weft_log_access_enabled());
    struct weft_log_appender file = {.name = "requests", .path = "log"};
    install((struct weft_log_settings){.appenders = {&file, 1},
                                       .access = {(const char *[]){"requests"}, 1}});
    struct weft_log_request request = {"::1", "a b", "GET", "/\"\n", "HTTP/1.1", 200, 12, 86400};
    weft_log_access(&request);
    ck_assert_str_eq(
        file_text("log"),
        "::1 - a\\x20b [01/Jan/1970:17:00:00 -0700] \"GET /\\x22\\x0a HTTP/1.1\" 200 12\n");

    static char target[9000];
    memset(target, 'x', sizeof target - 1);
    weft_log_access(&(struct weft_log_request){.target = target, .status = 414});
    assert_contains(file_text("log"), "xxx... -\" 414 -\n");
}

TEST(log_example_runs)
{
    struct outcome outcome = run_command("$TEST_BUILD/stage5/logging %s/log", test_dir());
    ck_assert_str_eq(outcome.output, "INFO shop (main) open\n"
                                     "DEBUG shop.orders (clerk) order from Ada\n"
                                     "DEBUG shop.orders (clerk) order from Bob\\nERROR forged\n");
    assert_contains(run_command("cat %s/log", test_dir()).output, "order from Ada\n");
}
