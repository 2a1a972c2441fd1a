// The recurrent op. All that it does is in src/ops.
#pragma once

#include <openvino/core/model.hpp>

#include "bridge.h"

namespace decant {

// For a paged model that serves one sequence. The state tables keep their names, and get a layout of our own.
void replace_paged_recurrences(ov::Model &model, const Kernels *kernels);

} // namespace decant
