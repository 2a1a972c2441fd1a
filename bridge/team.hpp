// The threads that our ops run on.
#pragma once

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "bridge.h"

namespace decant {

// Inside an inference, these are the threads of OpenVINO's own arena.
inline Team arena_team() {
    return {tbb::this_task_arena::max_concurrency(), [](int threads, void (*work)(void *), void *job) {
                tbb::parallel_for(
                    0, threads, [=](int) { work(job); }, tbb::static_partitioner());
            }};
}

} // namespace decant
