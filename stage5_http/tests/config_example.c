/* The greeter example: a file, flags and SIGHUP in a real process. */
#include "harness.h"
#include <signal.h>

#define GREETER "$TEST_BUILD/stage5/greeter"

TEST(config_example_prints_settings_that_read_back)
{
    struct outcome first =
        run_command(GREETER " --config stage5_http/examples/greeter.yaml --name Bo --print-config"
                            " | tee %s/f",
                    test_dir());
    assert_contains(first.output, "every: 1500ms\n");
    assert_contains(first.output, "names: [Bo]\n");
    ck_assert_str_eq(run_command(GREETER " --config %s/f --print-config", test_dir()).output,
                     first.output);
    ck_assert_int_eq(run_command(GREETER " --every 5").status, 2);
    ck_assert_int_eq(run_command(GREETER " --config /dev/zero").status, 1);
}

static void reload_and_expect(const struct server *greeter, const char *yaml, const char *logged)
{
    run_command("echo '%s' >%s/f", yaml, test_dir());
    kill(greeter->pid, SIGHUP);
    run_command("until grep -q '%s' %s; do sleep 0.01; done", logged, greeter->log);
}

TEST(config_example_reloads_on_sighup)
{
    /* The harness waits for an address, so that is whom the greeter greets. */
    run_command(": >%s/f", test_dir());
    struct server greeter =
        server_start(GREETER " --config %s/f --every 10ms --name 127.0.0.1:1", test_dir());
    reload_and_expect(&greeter, "{greeting: Good day, workers: 2}", "without a restart");
    reload_and_expect(&greeter, "{greeting: Hi, names: [other]}", "Hi, 127.0.0.1:1");
    struct outcome end = server_stop(&greeter, SIGTERM);
    ck_assert_int_eq(end.status, 0);
    assert_contains(end.output, "Hello is now Hi");
    ck_assert_ptr_null(strstr(end.output, "Good day"));
}
