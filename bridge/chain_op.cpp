#include "chain_op.hpp"

#include <openvino/core/op_extension.hpp>
#include <openvino/op/op.hpp>

#include "team.hpp"

namespace decant {
namespace {

void throw_if_failed(const decant_error &err) {
    if (err.status == DECANT_NO_MEMORY) throw std::bad_alloc();
    OPENVINO_ASSERT(err.status == DECANT_OK, err.message);
}

class ChainOp : public ov::op::Op {
public:
    OPENVINO_OP(CHAIN_OP_TYPE, WEIGHT_OP_OPSET);

    ChainOp(const ov::OutputVector &inputs, Chain *chain) : Op(inputs), chain_(chain) {
        constructor_validate_and_infer_types();
    }

    void validate_and_infer_types() override {
        size_t count = 0;
        const ChainOutput *outputs = chain_outputs(chain_, &count);
        for (size_t i = 0; i < count; i++) {
            ov::element::Type type = outputs[i].type == PORT_F32 ? ov::element::f32 : ov::element::i32;
            set_output_type(i, type, {foreseen_rows(outputs[i]), static_cast<int64_t>(outputs[i].width)});
        }
    }

    bool visit_attributes(ov::AttributeVisitor &visitor) override {
        auto identity = reinterpret_cast<int64_t>(chain_); // so that no pass takes two chains for the same
        visitor.on_attribute("identity", identity);
        return true;
    }

    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector &inputs) const override {
        return std::make_shared<ChainOp>(inputs, chain_);
    }

    bool has_evaluate() const override { return true; }

    bool evaluate(ov::TensorVector &outputs, const ov::TensorVector &inputs) const override {
        std::vector<ProgramBuffer> buffers;
        buffers.reserve(inputs.size());
        for (const ov::Tensor &input : inputs)
            buffers.push_back({const_cast<void *>(input.data()), input.get_size()});
        decant_error err{};
        std::vector<size_t> rows(outputs.size());
        chain_begin(chain_, buffers.data(), rows.data(), &err);
        throw_if_failed(err);

        size_t count = 0;
        const ChainOutput *described = chain_outputs(chain_, &count);
        std::vector<void *> results(count);
        for (size_t i = 0; i < count; i++) {
            outputs[i].set_shape({rows[i], described[i].width});
            results[i] = outputs[i].data();
        }
        const Team team = arena_team();
        tbb::this_task_arena::isolate([&] { chain_run(chain_, results.data(), &team, scratch, &err); });
        throw_if_failed(err);
        return true;
    }

private:
    int64_t foreseen_rows(const ChainOutput &output) const {
        if (!output.elements_each || get_input_partial_shape(output.guide).is_dynamic()) return output.rows;
        size_t elements = ov::shape_size(get_input_shape(output.guide));
        return static_cast<int64_t>(elements / output.elements_each * output.rows_each);
    }

    Chain *chain_;
};

class ChainOpExtension : public ov::BaseOpExtension {
public:
    explicit ChainOpExtension(const BridgeDocument &document) : chains_(document.chains) {}

    const ov::DiscreteTypeInfo &get_type_info() const override { return ChainOp::get_type_info_static(); }
    std::vector<ov::Extension::Ptr> get_attached_extensions() const override { return {}; }

    ov::OutputVector create(const ov::OutputVector &inputs, ov::AttributeVisitor &visitor) const override {
        int64_t number = 0;
        visitor.on_attribute("number", number);
        return std::make_shared<ChainOp>(inputs, chains_[number])->outputs();
    }

private:
    Chain *const *chains_;
};

} // namespace

ov::Extension::Ptr chain_op_extension(const BridgeDocument &document) {
    return std::make_shared<ChainOpExtension>(document);
}

} // namespace decant
