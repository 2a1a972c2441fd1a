// A write to a cache, as a caller's pass sees it on the frontend: SetRows(target, rows, ids), as in decant_pass.h.
#pragma once

#include <openvino/core/model.hpp>
#include <openvino/op/op.hpp>

#include "bridge.h"

namespace decant {

class SetRows : public ov::op::Op {
public:
    OPENVINO_OP(SET_ROWS_TYPE, WEIGHT_OP_OPSET);

    SetRows() = default;
    SetRows(const ov::OutputVector &inputs, std::string cache);

    void validate_and_infer_types() override;
    bool visit_attributes(ov::AttributeVisitor &visitor) override;
    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector &inputs) const override;

    const std::string &cache() const { return cache_; }

private:
    std::string cache_;
};

std::vector<std::shared_ptr<SetRows>> cache_writes(const ov::Model &model);

// Turns each into a scatter.
void lower_cache_writes(const ov::Model &model);

} // namespace decant
