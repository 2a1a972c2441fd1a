#include "paged_op.hpp"

#include <openvino/core/op_extension.hpp>
#include <openvino/op/op.hpp>

#include "team.hpp"

namespace decant {
namespace {

// The two kinds differ only in the name that a profile shows.
template <class Kind> class PagedNode : public ov::op::Op {
public:
    PagedNode(const ov::OutputVector &inputs, const PagedOp *op, const Kernels *kernels)
        : Op(inputs), op_(op), kernels_(kernels) {
        constructor_validate_and_infer_types();
    }

    // OpenVINO copies an output whose shape it cannot foresee, so the count of tokens comes from input 0.
    void validate_and_infer_types() override {
        ov::Dimension tokens;
        if (get_input_partial_shape(0).is_static())
            tokens = static_cast<int64_t>(ov::shape_size(get_input_shape(0)) / paged_op_first_width(op_));
        set_output_type(0, ov::element::f32, {tokens, static_cast<int64_t>(paged_op_width(op_))});
    }

    bool visit_attributes(ov::AttributeVisitor &visitor) override {
        auto identity = reinterpret_cast<int64_t>(op_); // so that no pass takes two layers for the same
        visitor.on_attribute("identity", identity);
        return true;
    }

    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector &inputs) const override {
        return std::make_shared<Kind>(inputs, op_, kernels_);
    }

    bool has_evaluate() const override { return true; }

    bool evaluate(ov::TensorVector &outputs, const ov::TensorVector &inputs) const override {
        ProgramBuffer buffers[MOST_PAGED_INPUTS] = {};
        OPENVINO_ASSERT(inputs.size() <= std::size(buffers));
        for (size_t i = 0; i < inputs.size(); i++)
            buffers[i] = {const_cast<void *>(inputs[i].data()), inputs[i].get_size()};
        outputs[0].set_shape({buffers[0].elements / paged_op_first_width(op_), paged_op_width(op_)});

        const Team team = arena_team();
        decant_error err{};
        bool done = tbb::this_task_arena::isolate(
            [&] { return paged_op_run(op_, kernels_, &team, buffers, outputs[0].data<float>(), scratch, &err); });
        OPENVINO_ASSERT(done, err.message);
        return true;
    }

private:
    const PagedOp *op_;
    const Kernels *kernels_;
};

class AttentionNode : public PagedNode<AttentionNode> {
public:
    OPENVINO_OP(ATTENTION_OP_TYPE, WEIGHT_OP_OPSET);
    using PagedNode::PagedNode;
};

class RecurrenceNode : public PagedNode<RecurrenceNode> {
public:
    OPENVINO_OP(RECURRENCE_OP_TYPE, WEIGHT_OP_OPSET);
    using PagedNode::PagedNode;
};

template <class Kind> class PagedOpExtension : public ov::BaseOpExtension {
public:
    explicit PagedOpExtension(const BridgeDocument &document) : ops_(document.paged_ops), kernels_(document.kernels) {}

    const ov::DiscreteTypeInfo &get_type_info() const override { return Kind::get_type_info_static(); }
    std::vector<ov::Extension::Ptr> get_attached_extensions() const override { return {}; }

    ov::OutputVector create(const ov::OutputVector &inputs, ov::AttributeVisitor &visitor) const override {
        int64_t number = 0;
        visitor.on_attribute("number", number);
        return std::make_shared<Kind>(inputs, ops_[number], kernels_)->outputs();
    }

private:
    const PagedOp *const *ops_;
    const Kernels *kernels_;
};

} // namespace

ov::Extension::Ptr attention_op_extension(const BridgeDocument &document) {
    return std::make_shared<PagedOpExtension<AttentionNode>>(document);
}

ov::Extension::Ptr recurrence_op_extension(const BridgeDocument &document) {
    return std::make_shared<PagedOpExtension<RecurrenceNode>>(document);
}

} // namespace decant
