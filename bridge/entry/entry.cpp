// libdecant_openvino.so: the one file that OpenVINO and libdecant load. It links no OpenVINO, so any release can load
// it, and passes each call on to the bridge for that release.
#include <cstdint>
#include <stdexcept>

#include <dlfcn.h>

#include "bridge.h"
#include "choose.h"

namespace {

// OpenVINO's entry points have no result for failure. It hands a standard exception on to its own caller.
template <class Function> Function *in_bridge(const char *name, const void *caller) {
    decant_error err{};
    void *bridge = bridge_for_caller(caller, &err);
    if (!bridge) throw std::runtime_error(err.message);
    void *function = dlsym(bridge, name);
    if (!function) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function *>(function);
}

} // namespace

extern "C" {

DECANT_API void create_extensions(void *extensions) {
    auto *forward = in_bridge<void(void *)>(__func__, __builtin_return_address(0));
    forward(extensions);
}

DECANT_API uint64_t get_api_version() {
    auto *forward = in_bridge<uint64_t()>(__func__, __builtin_return_address(0));
    return forward();
}

DECANT_API void *get_front_end_data() {
    auto *forward = in_bridge<void *()>(__func__, __builtin_return_address(0));
    return forward();
}

const Bridge *decant_find_bridge(decant_error *err) {
    void *bridge = bridge_for_process(err);
    if (!bridge) return nullptr;
    return static_cast<const Bridge *>(dlsym(bridge, "decant_bridge"));
}
}
