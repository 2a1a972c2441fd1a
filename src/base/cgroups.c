#include "base/cgroups.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/base.h"

typedef enum { CGROUP_V1, CGROUP_V2, CGROUP_VERSIONS } CgroupVersion;

typedef struct {
    char text[PATH_MAX];
} Path;

static FILE *open_in(const char *folder, const char *name) {
    Path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= (int)sizeof path.text) return NULL;
    return fopen(path.text, "re");
}

/* The lesser of two limits, where 0 is none. */
static long long tighter(long long a, long long b) {
    if (!a || !b) return MAX(a, b);
    return MIN(a, b);
}

/* ---- One cgroup's limits ---- */

/* The number in that place of a file's first line; or 0, as for "max". */
static long long read_number(const char *folder, const char *name, int place) {
    FILE *file = open_in(folder, name);
    if (!file) return 0;
    char line[64];
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    for (int i = 0; i < place; i++)
        strsep(&rest, " ");
    return rest ? strtoll(rest, NULL, 10) : 0;
}

static long long cores_in(const char *folder, CgroupVersion version) {
    bool is_v2 = version == CGROUP_V2;
    long long quota = read_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long long period = is_v2 ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
    if (quota <= 0 || period <= 0) return 0;
    return (quota - 1) / period + 1;
}

static long long bytes_in(const char *folder, CgroupVersion version) {
    long long bytes = read_number(folder, version == CGROUP_V2 ? "memory.max" : "memory.limit_in_bytes", 0);
    return MAX(bytes, 0);
}

typedef struct {
    const char *name;
    long long (*limit_in)(const char *folder, CgroupVersion version);
} Controller;

static const Controller cpu_controller = {.name = "cpu", .limit_in = cores_in};
static const Controller memory_controller = {.name = "memory", .limit_in = bytes_in};

/* ---- Finding the cgroups ---- */

static bool lists(char *names, const Controller *controller) {
    while (names) {
        if (!strcmp(strsep(&names, ","), controller->name)) return true;
    }
    return false;
}

/* A line is "number:controllers:path", and in version 2 it has no controllers. */
static void note_cgroup(char *line, const Controller *controller, Path cgroups[CGROUP_VERSIONS]) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line) return;
    CgroupVersion version = *controllers ? CGROUP_V1 : CGROUP_V2;
    if (version == CGROUP_V1 && !lists(controllers, controller)) return;
    snprintf(cgroups[version].text, sizeof cgroups[version].text, "%s", strsep(&line, "\n"));
}

/* The next field of a line of mountinfo, which writes a space or a backslash in it as three octal digits. */
static char *next_field(char **line) {
    if (!*line) return NULL;
    char *field = strsep(line, " \n");
    char *to = field;
    for (const char *from = field; *from; to++) {
        bool is_escape = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(is_escape ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0') : *from);
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return field;
}

typedef struct {
    const char *top; /* the cgroup that it shows, as a container's mount shows only its own */
    const char *point;
    CgroupVersion version;
} CgroupMount;

/* A line is "id parent device top point options ... - type source options". */
static bool read_cgroup_mount(char *line, const Controller *controller, CgroupMount *mount) {
    for (int i = 0; i < 3; i++)
        next_field(&line);
    mount->top = next_field(&line);
    mount->point = next_field(&line);
    line = line ? strstr(line, " - ") : NULL;
    if (!line) return false;
    line += strlen(" - ");
    const char *type = next_field(&line);
    next_field(&line);
    mount->version = strcmp(type, "cgroup2") ? CGROUP_V1 : CGROUP_V2;
    if (mount->version == CGROUP_V2) return true;
    return !strcmp(type, "cgroup") && lists(next_field(&line), controller);
}

/* From the process's cgroup up to the top of the mount. */
static long long limit_under(const char *root, const Controller *controller, const CgroupMount *mount,
                             const char *cgroup) {
    size_t top_length = strcmp(mount->top, "/") ? strlen(mount->top) : 0;
    if (!*cgroup || strncmp(cgroup, mount->top, top_length) != 0) return 0;
    const char *below = cgroup + top_length;
    if ((*below && *below != '/') || strstr(below, "/..")) return 0;

    Path folder;
    if (snprintf(folder.text, sizeof folder.text, "%s%s%s", root, mount->point, below) >= (int)sizeof folder.text)
        return 0;
    char *own_part = folder.text + strlen(root) + strlen(mount->point);
    long long limit = controller->limit_in(folder.text, mount->version);
    while (*own_part) {
        *strrchr(own_part, '/') = '\0';
        limit = tighter(limit, controller->limit_in(folder.text, mount->version));
    }
    return limit;
}

static void read_cgroups(const char *root, const Controller *controller, Path cgroups[CGROUP_VERSIONS]) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file) return;
    Path line;
    while (fgets(line.text, sizeof line.text, file))
        note_cgroup(line.text, controller, cgroups);
    fclose(file);
}

static long long tightest_limit(const char *root, const Controller *controller) {
    Path cgroups[CGROUP_VERSIONS] = {0};
    read_cgroups(root, controller, cgroups);
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts) return 0;
    long long limit = 0;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, mounts) > 0) {
        CgroupMount mount;
        if (read_cgroup_mount(line, controller, &mount))
            limit = tighter(limit, limit_under(root, controller, &mount, cgroups[mount.version].text));
    }
    free(line);
    fclose(mounts);
    return limit;
}

int cgroup_core_quota(const char *root) { return (int)MIN(tightest_limit(root, &cpu_controller), INT_MAX); }
size_t cgroup_memory_limit(const char *root) { return (size_t)tightest_limit(root, &memory_controller); }
