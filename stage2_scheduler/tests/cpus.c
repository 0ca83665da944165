/* The default number of workers, against made-up cgroup files. */
#include "../src/scheduler.h"

#include <harness.h>
#include <limits.h>
#include <sys/stat.h>

/* Writes a file below the test's folder, and makes the folders on the way. */
static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", test_dir(), name);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
}

static int without_a_quota(void)
{
    int cpus = usable_cpus(test_dir());
    if (cpus < 2)
        skip_test("with one CPU, no quota can make a difference");
    return cpus;
}

TEST(quota_of_the_group_or_an_enclosing_one_is_rounded_up)
{
    int all = without_a_quota();
    put("proc/self/cgroup", "0::/outer/inner\n");
    put("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
    ck_assert_int_eq(usable_cpus(test_dir()), all);
    put("sys/fs/cgroup/outer/inner/cpu.max", "100001 100000\n");
    ck_assert_int_eq(usable_cpus(test_dir()), 2);
    put("sys/fs/cgroup/outer/cpu.max", "1000 100000\n");
    ck_assert_int_eq(usable_cpus(test_dir()), 1);
}

TEST(quota_of_a_container_is_at_the_top)
{
    int all = without_a_quota();
    put("proc/self/cgroup", "nonsense\n0::/\n");
    put("sys/fs/cgroup/cpu.max", "100000 0\n");
    ck_assert_int_eq(usable_cpus(test_dir()), all);
    put("sys/fs/cgroup/cpu.max", "100000 100000\n");
    ck_assert_int_eq(usable_cpus(test_dir()), 1);
}

TEST(quota_of_cgroups_version_1_counts_too)
{
    int all = without_a_quota();
    put("proc/self/cgroup", "5:memory:/docker/x\n4:cpu,cpuacct:/docker/x\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    ck_assert_int_eq(usable_cpus(test_dir()), all);
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    ck_assert_int_eq(usable_cpus(test_dir()), 1);
}
