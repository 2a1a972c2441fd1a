// The threads and the memory that our ops run with.
#pragma once

#include <cstdlib>
#include <memory>

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "bridge.h"

namespace decant {

// This partitioner leaves worker 0 to the calling thread, and offers each other worker to the same thread every time.
inline void fork_in_arena(int threads, Work *work, void *job) {
    tbb::parallel_for(
        0, threads, [=](int worker) { work(job, worker); }, tbb::static_partitioner());
}

// Inside an inference, these are the threads of OpenVINO's own arena.
inline Team arena_team() {
    Team team{};
    team.threads = tbb::this_task_arena::max_concurrency();
    team.fork = fork_in_arena;
    return team;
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
