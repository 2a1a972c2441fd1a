#include "recurrent_op.hpp"

#include <openvino/core/graph_util.hpp>
#include <openvino/op/parameter.hpp>

#include "team.hpp"

extern "C" {
#include "ops/recurrent.h"
}

namespace decant {
namespace {

// Its output is shaped like input 0, and it writes input 1, the state.
class RecurrentOp : public ov::op::Op {
public:
    OPENVINO_OP("DecantRecurrence", WEIGHT_OP_OPSET);

    using Run = void(const ov::TensorVector &in, float *state, float *out, const Kernels *kernels);

    RecurrentOp(const ov::OutputVector &inputs, Run *run, const Kernels *kernels)
        : Op(inputs), run_(run), kernels_(kernels) {
        constructor_validate_and_infer_types();
    }

    void validate_and_infer_types() override { set_output_type(0, ov::element::f32, get_input_partial_shape(0)); }
    bool visit_attributes(ov::AttributeVisitor &) override { return true; }
    bool has_evaluate() const override { return true; }

    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector &inputs) const override {
        return std::make_shared<RecurrentOp>(inputs, run_, kernels_);
    }

    bool evaluate(ov::TensorVector &outputs, const ov::TensorVector &inputs) const override {
        outputs[0].set_shape(inputs[0].get_shape());
        run_(inputs, const_cast<float *>(inputs[1].data<const float>()), outputs[0].data<float>(), kernels_);
        return true;
    }

private:
    Run *run_;
    const Kernels *kernels_;
};

const float *floats(const ov::Tensor &tensor) { return tensor.get_size() ? tensor.data<const float>() : nullptr; }

void run_delta_net(const ov::TensorVector &in, float *state, float *out, const Kernels *kernels) {
    const ov::Shape &v = in[0].get_shape();
    DeltaNet net{};
    net.tokens = v[0];
    net.heads = net.key_heads = v[1];
    net.key_size = in[2].get_shape()[2];
    net.value_size = v[2];
    net.q = floats(in[2]);
    net.k = floats(in[3]);
    net.v = floats(in[0]);
    net.log_decays = floats(in[4]);
    net.rates = floats(in[5]);
    net.state = net.next_state = state;
    net.out = out;
    const Team team = arena_team();
    delta_net_run(&net, kernels, &team);
}

void run_convolution(const ov::TensorVector &in, float *state, float *out, const Kernels *) {
    const ov::Shape &x = in[0].get_shape();
    const Convolution convolution{x[0],  x[1], in[2].get_shape()[2], floats(in[0]), floats(in[2]), floats(in[3]), state,
                                  state, out};
    const Team team = arena_team();
    convolution_run(&convolution, &team);
}

size_t length(const ov::Output<ov::Node> &value, std::ptrdiff_t axis) {
    return static_cast<size_t>(value.get_partial_shape()[axis].get_length());
}

} // namespace

void replace_paged_recurrences(ov::Model &model, const Kernels *kernels) {
    for (const auto &node : model.get_ordered_ops()) {
        auto replace = [&](RecurrentOp::Run *run, size_t state_floats, const ov::OutputVector &inputs) {
            auto table = ov::as_type_ptr<ov::op::v0::Parameter>(inputs[1].get_node_shared_ptr());
            table->set_element_type(ov::element::f32);
            table->set_partial_shape({-1, static_cast<int64_t>(state_floats)});
            table->validate_and_infer_types();
            ov::replace_node(node, std::make_shared<RecurrentOp>(inputs, run, kernels));
        };
        const std::string type = node->get_type_name();
        const ov::OutputVector in = node->input_values();
        if (type == "PagedGatedDeltaNet" && length(in[1], 1) == length(in[2], 1))
            replace(run_delta_net, length(in[2], 1) * length(in[1], 2) * length(in[2], 2),
                    {in[2], in[3], in[0], in[1], in[4], in[5]});
        if (type == "PagedCausalConv1D")
            replace(run_convolution, length(in[2], 0) * length(in[2], 2), {in[0], in[1], in[2], in[3]});
    }
}

} // namespace decant
