/* How many cores this process can keep busy. */
#ifndef BASE_CORES_H
#define BASE_CORES_H

/* The tightest quota of processor time on the process's cgroup and those above it, in cores and rounded up; or 0 if it
 * finds none. It reads both versions of cgroups. `root` goes before every path, and is "" but in tests. */
int cgroup_core_quota(const char *root);

/* That quota if it is below the cores that the process may run on, or else 0. */
int core_limit(void);

/* Those cores, or the limit if there is one. */
int usable_cores(void);

#endif
