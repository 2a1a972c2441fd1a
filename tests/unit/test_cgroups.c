/* Limits of cgroups, on folders that are laid out as the kernel's are. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/cgroups.h"
#include "support.h"

typedef struct {
    const char *path, *text;
} File;

typedef struct {
    const char *name;
    int cores;
    const char *cgroups, *mounts;
    File files[4];
} Case;

#define V2_MOUNT "22 1 8:1 / / rw - ext4 /dev/sda rw\n35 24 0:30 / /cg rw,nosuid shared:9 - cgroup2 cgroup2 rw\n"
#define V1_MOUNTS(top)                                          \
    "40 30 0:35 " top " /cpuset rw - cgroup cgroup rw,cpuset\n" \
    "41 30 0:36 " top " /cpu rw master:3 - cgroup cgroup rw,cpu,cpuacct\n"

static const Case cases[] = {
    {"no files", 0, "", "", {{0}}},
    {"no quota", 0, "0::/a\n", V2_MOUNT, {{"cg/a/cpu.max", "max 100000\n"}}},
    {"a container", 4, "0::/\n", V2_MOUNT, {{"cg/cpu.max", "400000 100000\n"}}},
    {"part of a core", 1, "0::/a\n", V2_MOUNT, {{"cg/a/cpu.max", "1000 100000\n"}}},
    {"a tighter parent",
     3,
     "0::/a/b/c\n",
     V2_MOUNT,
     {{"cg/a/cpu.max", "125000 50000\n"}, {"cg/a/b/cpu.max", "max 100000\n"}, {"cg/a/b/c/cpu.max", "800000 100000\n"}}},
    {"a tighter child",
     2,
     "0::/a/b\n",
     V2_MOUNT,
     {{"cg/a/cpu.max", "600000 100000\n"}, {"cg/a/b/cpu.max", "200000 100000\n"}, {"cg/a/c/cpu.max", "1 100000\n"}}},
    {"outside the namespace", 0, "0::/../a\n", V2_MOUNT, {{"cg/cpu.max", "100000 100000\n"}}},
    {"a space in the mount",
     5,
     "0::/a:b\n",
     "35 24 0:30 / /c\\040g rw - cgroup2 none rw\n",
     {{"c g/a:b/cpu.max", "500000 100000\n"}}},
    {"version 1 beside version 2",
     2,
     "5:cpuset:/x\n4:cpu,cpuacct:/a/b\n0::/a\n",
     V2_MOUNT V1_MOUNTS("/"),
     {{"cpu/a/cpu.cfs_quota_us", "150000\n"},
      {"cpu/a/cpu.cfs_period_us", "100000\n"},
      {"cpu/a/b/cpu.cfs_quota_us", "-1\n"},
      {"cpu/a/b/cpu.cfs_period_us", "100000\n"}}},
    {"a container of version 1",
     6,
     "4:cpu,cpuacct:/docker/1f\n5:cpuset:/x\n",
     V1_MOUNTS("/docker/1f"),
     {{"cpu/cpu.cfs_quota_us", "600000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}},
    {"a mount of another cgroup",
     0,
     "4:cpu,cpuacct:/docker/1f2\n",
     V1_MOUNTS("/docker/1f"),
     {{"cpu/cpu.cfs_quota_us", "600000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}},
    {"damaged files", 0, "0\n0::/\n", "1 2\n1 2 3 4 5 - cgroup\n" V2_MOUNT, {{"cg/cpu.max", "100000"}}},
};

static void write_under(const char *root, File file) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, file.path);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    write_file(path, str_of(file.text));
}

static void the_tightest_quota_counts(void **state) {
    assert_int_equal(cgroup_core_quota("absent"), 0);
    for (const Case *each = cases; each < cases + COUNT(cases); each++) {
        write_under(each->name, (File){.path = "proc/self/cgroup", .text = each->cgroups});
        write_under(each->name, (File){.path = "proc/self/mountinfo", .text = each->mounts});
        for (size_t i = 0; i < COUNT(each->files) && each->files[i].path; i++)
            write_under(each->name, each->files[i]);
        int cores = cgroup_core_quota(each->name);
        if (cores != each->cores) print_error("%s\n", each->name);
        assert_int_equal(cores, each->cores);
    }
}

static void the_tightest_limit_of_memory_counts(void **state) {
    const File files[] = {
        {.path = "proc/self/cgroup", .text = "4:cpu:/x\n3:memory:/a\n0::/a/b\n"},
        {.path = "proc/self/mountinfo", .text = V2_MOUNT "42 30 0:37 / /mem rw - cgroup cgroup rw,memory\n"},
        {.path = "cg/a/b/memory.max", .text = "max\n"},
    };
    for (size_t i = 0; i < COUNT(files); i++)
        write_under("memory", files[i]);
    assert_int_equal(cgroup_memory_limit("memory"), 0);
    write_under("memory", (File){.path = "cg/a/memory.max", .text = "8589934592\n"});
    assert_int_equal(cgroup_memory_limit("memory"), 8589934592);
    write_under("memory", (File){.path = "mem/a/memory.limit_in_bytes", .text = "5000000000\n"});
    assert_int_equal(cgroup_memory_limit("memory"), 5000000000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_tightest_quota_counts),
                                       cmocka_unit_test(the_tightest_limit_of_memory_counts)};
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
