#include "base/cores.h"

#include <sched.h>

#include "base/cgroups.h"

static int allowed_cores(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) return 1;
    return CPU_COUNT(&cores);
}

int core_limit(void) {
    int quota = cgroup_core_quota("");
    return quota < allowed_cores() ? quota : 0;
}

int usable_cores(void) {
    int limit = core_limit();
    return limit ? limit : allowed_cores();
}
