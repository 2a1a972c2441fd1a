/* How many cores this process can keep busy. */
#ifndef BASE_CORES_H
#define BASE_CORES_H

/* The quota of its cgroups if that is below the cores that it may run on, or else 0. */
int core_limit(void);

/* Those cores, or the limit if there is one. */
int usable_cores(void);

#endif
