// The task op, as OpenVINO sees it. All that it does is in src/ops.
#pragma once

#include <openvino/core/extension.hpp>

namespace decant {

// Reads task ops. They follow an address in their input, so only a Core that reads our own text may have this.
ov::Extension::Ptr task_op_extension();

} // namespace decant
