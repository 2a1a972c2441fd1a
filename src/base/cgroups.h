/* The limits that a container or a service manager puts on this process.
 *
 * Each function gives the tightest on the process's cgroup and those above it, or 0 if it finds none. It reads both
 * versions of cgroups. `root` goes before every path, and is "" but in tests. */
#ifndef BASE_CGROUPS_H
#define BASE_CGROUPS_H

#include <stddef.h>

int cgroup_core_quota(const char *root);      /* of processor time, in cores and rounded up */
size_t cgroup_memory_limit(const char *root); /* in bytes. Version 1 spells "none" as more than any machine has */

#endif
