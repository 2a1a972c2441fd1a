#include "weight_op.hpp"

#include "linked_constant.hpp"
#include "team.hpp"

namespace decant {

struct WeightOp::Code {
    int64_t format = 0;
    std::string text;
    std::unique_ptr<Program, decltype(&program_destroy)> program{nullptr, program_destroy};
};

namespace {

ov::element::Type element_of(PortType type) {
    switch (type) {
    case PORT_F32: return ov::element::f32;
    case PORT_I32: return ov::element::i32;
    default: return ov::element::u8;
    }
}

class WeightOpExtension : public ov::BaseOpExtension {
public:
    explicit WeightOpExtension(const Kernels *kernels) : kernels_(kernels) {}

    const ov::DiscreteTypeInfo &get_type_info() const override { return WeightOp::get_type_info_static(); }
    std::vector<ov::Extension::Ptr> get_attached_extensions() const override { return {}; }

    ov::OutputVector create(const ov::OutputVector &inputs, ov::AttributeVisitor &visitor) const override {
        auto code = std::make_shared<WeightOp::Code>();
        visitor.on_attribute("format", code->format);
        visitor.on_attribute("program", code->text);
        decant_error err{};
        code->program.reset(program_parse(code->format, code->text.c_str(), kernels_, &err));
        OPENVINO_ASSERT(code->program, err.message);
        return std::make_shared<WeightOp>(inputs, code)->outputs();
    }

private:
    const Kernels *kernels_;
};

} // namespace

WeightOp::WeightOp(const ov::OutputVector &inputs, std::shared_ptr<const Code> code)
    : Op(inputs), code_(std::move(code)) {
    constructor_validate_and_infer_types();
}

void WeightOp::validate_and_infer_types() {
    size_t count = 0;
    const ProgramPort *ports = program_inputs(code_->program.get(), &count);
    NODE_VALIDATION_CHECK(this, get_input_size() == count, "the program needs ", count, " inputs");
    for (size_t i = 0; i < count; i++) {
        NODE_VALIDATION_CHECK(this, get_input_element_type(i) == element_of(ports[i].type), "input ", i, " must be ",
                              element_of(ports[i].type), "; compile a packed model with INFERENCE_PRECISION_HINT f32");
    }

    const ov::PartialShape &first = get_input_partial_shape(0);
    ov::Dimension tokens = first.rank().is_static() && first.size() ? first[0] : ov::Dimension();
    ports = program_outputs(code_->program.get(), &count);
    for (size_t i = 0; i < count; i++)
        set_output_type(i, element_of(ports[i].type), {tokens, static_cast<int64_t>(ports[i].width)});
}

bool WeightOp::visit_attributes(ov::AttributeVisitor &visitor) {
    int64_t format = code_->format;
    std::string text = code_->text;
    visitor.on_attribute("format", format);
    visitor.on_attribute("program", text);
    return true;
}

std::shared_ptr<ov::Node> WeightOp::clone_with_new_inputs(const ov::OutputVector &inputs) const {
    return std::make_shared<WeightOp>(inputs, code_);
}

bool WeightOp::evaluate(ov::TensorVector &outputs, const ov::TensorVector &inputs) const {
    const Program *program = code_->program.get();
    size_t tokens = inputs[0].get_shape().at(0);
    size_t count = 0;
    const ProgramPort *ports = program_outputs(program, &count);
    std::vector<ProgramBuffer> buffers;
    buffers.reserve(inputs.size() + count);
    for (const ov::Tensor &input : inputs)
        buffers.push_back({const_cast<void *>(input.data()), input.get_size()});
    for (size_t i = 0; i < count; i++) {
        outputs[i].set_shape({tokens, ports[i].width});
        buffers.push_back({outputs[i].data(), outputs[i].get_size()});
    }

    const Team team = arena_team();
    decant_error err{};
    void *memory = scratch(program_scratch_bytes(program, tokens));
    if (!memory) throw std::bad_alloc();
    tbb::this_task_arena::isolate([&] { program_run(program, &team, buffers.data(), tokens, memory, &err); });
    OPENVINO_ASSERT(err.status == DECANT_OK, err.message);
    return true;
}

ov::Extension::Ptr weight_op_extension(const Kernels *kernels) { return std::make_shared<WeightOpExtension>(kernels); }

} // namespace decant

// The entry point for Core::add_extension.
OPENVINO_CREATE_EXTENSIONS((std::vector<ov::Extension::Ptr>{decant::weight_op_extension(nullptr),
                                                            decant::linked_constant_extension()}));
