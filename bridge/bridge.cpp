// Compiling and running a model, for callers in C.
#include <cstdio>
#include <cstring>

#include <openvino/op/constant.hpp>
#include <openvino/openvino.hpp>
#include <openvino/pass/manager.hpp>
#include <openvino/pass/sdpa_to_paged_attention.hpp>

#include "weight_op.hpp"

struct BridgeModel {
    ov::Core core;
    ov::InferRequest request;
    std::vector<ov::Output<const ov::Node>> inputs;
    std::vector<std::string> names; // of the inputs
    int threads = 0;
};

namespace {

template <class Action> bool guarded(decant_error *err, Action action) noexcept {
    auto report = [err](decant_status status, const char *what) {
        err->status = status;
        std::snprintf(err->message, sizeof err->message, "%s", what);
        return false;
    };
    try {
        action();
        return true;
    } catch (const std::bad_alloc &) {
        return report(DECANT_NO_MEMORY, "out of memory");
    } catch (const std::exception &exception) {
        return report(DECANT_FAILED, exception.what());
    } catch (...) {
        return report(DECANT_FAILED, "an unknown exception");
    }
}

// Lets constants lie anywhere in memory, where OpenVINO's own reader wants them all in one buffer.
class ConstantExtension : public ov::BaseOpExtension {
public:
    explicit ConstantExtension(const BridgeRecipe &recipe) : recipe_(recipe) {}

    const ov::DiscreteTypeInfo &get_type_info() const override {
        static const ov::DiscreteTypeInfo info{BRIDGE_CONSTANT_TYPE, WEIGHT_OP_OPSET};
        return info;
    }
    std::vector<ov::Extension::Ptr> get_attached_extensions() const override { return {}; }

    ov::OutputVector create(const ov::OutputVector &, ov::AttributeVisitor &visitor) const override {
        ov::element::Type type;
        ov::Shape shape;
        int64_t index = 0;
        visitor.on_attribute("element_type", type);
        visitor.on_attribute("shape", shape);
        visitor.on_attribute("index", index);
        if (const void *bytes = recipe_.borrow(recipe_.constants, static_cast<size_t>(index)))
            return {std::make_shared<ov::op::v0::Constant>(type, shape, bytes, nullptr)};
        ov::Tensor made(type, shape);
        recipe_.make(recipe_.constants, static_cast<size_t>(index), made.data());
        return {std::make_shared<ov::op::v0::Constant>(made)};
    }

private:
    BridgeRecipe recipe_;
};

void compile_into(BridgeModel &model, const BridgeRecipe &recipe) {
    model.core.add_extension(
        {decant::weight_op_extension(recipe.kernels), std::make_shared<ConstantExtension>(recipe)});
    std::shared_ptr<ov::Model> graph = model.core.read_model(std::string(recipe.xml), ov::Tensor());
    if (recipe.paged) {
        ov::pass::Manager manager;
        manager.register_pass<ov::pass::SDPAToPagedAttention>();
        manager.run_passes(graph);
    }
    ov::AnyMap properties;
    for (size_t i = 0; i < recipe.property_count; i++)
        properties[recipe.properties[i].key] = std::string(recipe.properties[i].value);
    ov::CompiledModel compiled = model.core.compile_model(graph, recipe.device, properties);
    model.request = compiled.create_infer_request();
    model.inputs = compiled.inputs();
    for (const auto &input : model.inputs) model.names.push_back(input.get_any_name());
    if (!std::strcmp(recipe.device, "CPU")) model.threads = compiled.get_property(ov::inference_num_threads);
}

BridgeModel *compile(const BridgeRecipe *recipe, decant_error *err) {
    std::unique_ptr<BridgeModel> model;
    bool compiled = guarded(err, [&] {
        model = std::make_unique<BridgeModel>();
        compile_into(*model, *recipe);
    });
    return compiled ? model.release() : nullptr;
}

void destroy(BridgeModel *model) { delete model; }

int threads(const BridgeModel *model) { return model->threads; }

bool input(const BridgeModel *model, size_t index, BridgeInput *input) {
    decant_error ignored{};
    return index < model->inputs.size() && guarded(&ignored, [&] {
               const auto &port = model->inputs[index];
               const ov::PartialShape &shape = port.get_partial_shape();
               *input = {model->names[index].c_str(), port.get_element_type().size(), shape.size(), {}};
               for (size_t i = 0; i < std::min(shape.size(), std::size(input->dims)); i++) {
                   const ov::Dimension &dim = shape[static_cast<std::ptrdiff_t>(i)];
                   input->dims[i] = dim.is_static() ? dim.get_length() : -1;
               }
           });
}

bool bind(BridgeModel *model, const char *name, size_t rank, const size_t *dims, void *data, decant_error *err) {
    return guarded(err, [&] {
        auto found = std::find(model->names.begin(), model->names.end(), name);
        OPENVINO_ASSERT(found != model->names.end(), "the model has no input ", name);
        const auto &port = model->inputs[static_cast<size_t>(found - model->names.begin())];
        model->request.set_tensor(port, ov::Tensor(port.get_element_type(), ov::Shape(dims, dims + rank), data));
    });
}

bool infer(BridgeModel *model, float *out, size_t count, decant_error *err) {
    return guarded(err, [&] {
        model->request.infer();
        ov::Tensor output = model->request.get_output_tensor(0);
        OPENVINO_ASSERT(output.get_size() == count, "the model gave ", output.get_size(), " values instead of ", count);
        if (count) std::memcpy(out, output.data<float>(), count * sizeof *out);
    });
}

bool reset_state(BridgeModel *model, decant_error *err) {
    return guarded(err, [&] { model->request.reset_state(); });
}

const char *running_version() { return ov::get_openvino_version().buildNumber; }

} // namespace

const Bridge decant_bridge = {
    DECANT_VERSION, DECANT_OPENVINO_VERSION, running_version, compile, destroy, threads, input, bind, infer,
    reset_state};
