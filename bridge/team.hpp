// The threads and the memory that our ops run with.
#pragma once

#include <cstdlib>
#include <memory>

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

// The calling thread's, or null. It is kept from call to call, since fresh memory costs page faults. Its user must be
// isolated, or while waiting the thread could start another op on the same memory.
inline void *scratch(size_t bytes) noexcept {
    static thread_local struct {
        std::unique_ptr<void, decltype(&std::free)> memory{nullptr, std::free};
        size_t size = 0;
    } kept;
    if (kept.size < bytes) {
        kept.memory.reset();
        kept.memory.reset(std::malloc(bytes));
        kept.size = kept.memory ? bytes : 0;
    }
    return kept.memory.get();
}

} // namespace decant
