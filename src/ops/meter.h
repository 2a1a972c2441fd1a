/* How much of the time a team shares its work. */
#ifndef OPS_METER_H
#define OPS_METER_H

#include <stdatomic.h>
#include <stdint.h>

#include "base/clock.h"

/* It starts out zeroed, and is right whenever no phase runs. */
typedef struct TeamMeter {
    atomic_int working;
    int64_t shared_nanoseconds;           /* in phases that any thread may join */
    _Atomic int64_t parallel_nanoseconds; /* of those, with two or more at work, and not waiting or looking for work */
} TeamMeter;

/* The second to come starts the clock, and the last but one to go stops it. */
static inline void meter_enter(TeamMeter *meter) {
    if (atomic_fetch_add(&meter->working, 1) == 1) meter->parallel_nanoseconds -= monotonic_nanoseconds();
}

static inline void meter_leave(TeamMeter *meter) {
    if (atomic_fetch_sub(&meter->working, 1) == 2) meter->parallel_nanoseconds += monotonic_nanoseconds();
}

#endif
