// The weight op, as OpenVINO sees it. All that it does is in src/ops.
#pragma once

#include <openvino/core/op_extension.hpp>
#include <openvino/op/op.hpp>

#include "bridge.h"

namespace decant {

class WeightOp : public ov::op::Op {
public:
    OPENVINO_OP(WEIGHT_OP_TYPE, WEIGHT_OP_OPSET);

    // What copies of an op share. OpenVINO makes a copy at every inference, so that must be cheap.
    struct Code;

    WeightOp(const ov::OutputVector &inputs, std::shared_ptr<const Code> code);

    void validate_and_infer_types() override;
    bool visit_attributes(ov::AttributeVisitor &visitor) override;
    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector &inputs) const override;
    bool has_evaluate() const override { return true; }
    bool evaluate(ov::TensorVector &outputs, const ov::TensorVector &inputs) const override;

private:
    std::shared_ptr<const Code> code_;
};

// Reads weight ops from an IR. With no kernels given, they use the best for this CPU.
ov::Extension::Ptr weight_op_extension(const Kernels *kernels);

} // namespace decant
