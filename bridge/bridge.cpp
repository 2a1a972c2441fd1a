// Compiling and running a model, for callers in C.
#include <csignal>
#include <cstdio>
#include <cstring>

#include <openvino/openvino.hpp>
#include <openvino/pass/manager.hpp>
#include <openvino/pass/sdpa_to_paged_attention.hpp>

#include "reader.hpp"

struct BridgeModel {
    ov::Core core;
    ov::InferRequest request;
    std::vector<ov::Output<const ov::Node>> inputs;
    std::vector<std::string> names;                  // of the inputs
    std::vector<BridgeInput> descriptions;           // of the inputs
    std::vector<ov::Tensor> bound;                   // to the inputs
    std::unordered_map<std::string, size_t> outputs; // their numbers
    std::vector<ov::Tensor> results;
    std::unordered_map<std::string, const char *> own_ops; // by node; the CPU calls them all "Reference"
    int threads = 0;
    double runs = 0;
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

BridgeInput describe(const ov::Output<const ov::Node> &port, const std::string &name) {
    const ov::PartialShape &shape = port.get_partial_shape();
    BridgeInput input{};
    input.name = name.c_str();
    input.element_bytes = port.get_element_type().size();
    input.rank = shape.size();
    for (size_t i = 0; i < std::min(shape.size(), std::size(input.dims)); i++) {
        const ov::Dimension &dim = shape[static_cast<std::ptrdiff_t>(i)];
        input.dims[i] = dim.is_static() ? dim.get_length() : -1;
    }
    return input;
}

// Each Core's CPU plugin gives the thread a stack for signals, and unmaps it when it goes. Unless Cores go in reverse
// order and on that same thread, a signal would then crash the process. So the thread gets its own stack back at once.
class SignalStackKeeper {
public:
    SignalStackKeeper() { sigaltstack(nullptr, &before_); }
    SignalStackKeeper(const SignalStackKeeper &) = delete;
    SignalStackKeeper &operator=(const SignalStackKeeper &) = delete;

    ~SignalStackKeeper() {
        if (sigaltstack(&before_, nullptr) == 0) return;
        stack_t none{}; // since the old one is too small for AMX, which the plugin has turned on
        none.ss_flags = SS_DISABLE;
        sigaltstack(&none, nullptr);
    }

private:
    stack_t before_{};
};

void compile_into(BridgeModel &model, const BridgeRecipe &recipe) {
    std::shared_ptr<ov::Model> graph = decant::read_document(model.core, *recipe.document);
    if (recipe.paged) {
        ov::pass::Manager manager;
        manager.register_pass<ov::pass::SDPAToPagedAttention>();
        manager.run_passes(graph);
    }
    for (const auto &node : graph->get_ops())
        if (const ov::DiscreteTypeInfo &type = node->get_type_info(); type.get_version() == WEIGHT_OP_OPSET)
            model.own_ops.emplace(node->get_friendly_name(), type.name);
    ov::AnyMap properties;
    for (size_t i = 0; i < recipe.property_count; i++)
        properties[recipe.properties[i].key] = std::string(recipe.properties[i].value);
    ov::CompiledModel compiled = model.core.compile_model(graph, recipe.device, properties);
    model.request = compiled.create_infer_request();
    model.inputs = compiled.inputs();
    for (const auto &input : model.inputs)
        model.names.push_back(input.get_node()->get_friendly_name());
    for (size_t i = 0; i < model.inputs.size(); i++)
        model.descriptions.push_back(describe(model.inputs[i], model.names[i]));
    model.bound.resize(model.inputs.size());
    model.results.resize(compiled.outputs().size());
    for (size_t i = 0; i < model.results.size(); i++)
        for (const std::string &name : compiled.output(i).get_names())
            model.outputs.emplace(name, i);
    if (!std::strcmp(recipe.device, "CPU")) model.threads = compiled.get_property(ov::inference_num_threads);
}

BridgeModel *compile(const BridgeRecipe *recipe, decant_error *err) {
    const SignalStackKeeper signal_stack;
    std::unique_ptr<BridgeModel> model;
    bool compiled = guarded(err, [&] {
        model = std::make_unique<BridgeModel>();
        compile_into(*model, *recipe);
    });
    return compiled ? model.release() : nullptr;
}

void destroy(BridgeModel *model) { delete model; }

int threads(const BridgeModel *model) { return model->threads; }

const BridgeInput *inputs(const BridgeModel *model, size_t *count) {
    *count = model->descriptions.size();
    return model->descriptions.data();
}

// From one decoding step to the next, most inputs keep their memory and their shape.
bool bind(BridgeModel *model, size_t input, size_t rank, const size_t *dims, void *data, decant_error *err) {
    return guarded(err, [&] {
        ov::Tensor &bound = model->bound.at(input);
        const ov::Shape shape(dims, dims + rank);
        if (bound && bound.data() == data && bound.get_shape() == shape) return;
        ov::Tensor tensor(model->inputs[input].get_element_type(), shape, data);
        model->request.set_tensor(model->inputs[input], tensor);
        bound = tensor;
    });
}

// An output that is just a part of an input lies in that input's memory, which the caller may be about to overwrite.
ov::Tensor detached(const ov::Tensor &output, const std::vector<ov::Tensor> &inputs) {
    auto address = [](const ov::Tensor &tensor) { return reinterpret_cast<uintptr_t>(tensor.data()); };
    for (const ov::Tensor &input : inputs) {
        if (!input || address(output) - address(input) >= input.get_byte_size()) continue;
        ov::Tensor copy(output.get_element_type(), output.get_shape());
        output.copy_to(copy);
        return copy;
    }
    return output;
}

bool infer(BridgeModel *model, decant_error *err) {
    return guarded(err, [&] {
        if (model->threads == 1) { // infer() would then swallow any error, and leave the outputs as they were
            model->request.start_async();
            model->request.wait();
        } else {
            model->request.infer();
        }
        model->runs++;
        for (size_t i = 0; i < model->results.size(); i++)
            model->results[i] = detached(model->request.get_output_tensor(i), model->bound);
    });
}

bool output(BridgeModel *model, const char *name, size_t count, BridgeOutput *output, decant_error *err) {
    return guarded(err, [&] {
        auto found = model->outputs.find(name);
        OPENVINO_ASSERT(found != model->outputs.end(), "the model has no output ", name);
        const ov::Tensor &result = model->results[found->second];
        OPENVINO_ASSERT(result.get_size() == count, name, " has ", result.get_size(), " values instead of ", count);
        *output = {count ? result.data() : nullptr, result.get_byte_size()};
    });
}

bool reset_state(BridgeModel *model, decant_error *err) {
    return guarded(err, [&] { model->request.reset_state(); });
}

// OpenVINO gives the mean of all runs.
bool profile(BridgeModel *model, BridgeReport *report, void *user, decant_error *err) {
    return guarded(err, [&] {
        for (const ov::ProfilingInfo &node : model->request.get_profiling_info()) {
            if (node.status != ov::ProfilingInfo::Status::EXECUTED) continue;
            auto own = model->own_ops.find(node.node_name);
            report(user, own == model->own_ops.end() ? node.node_type.c_str() : own->second,
                   std::chrono::duration<double>(node.real_time).count() * model->runs);
        }
    });
}

bool release_memory(BridgeModel *model, decant_error *err) {
    return guarded(err, [&] { model->request.get_compiled_model().release_memory(); });
}

} // namespace

// C++17 cannot name the fields.
const Bridge decant_bridge = {DECANT_VERSION, compile, destroy,     threads, inputs,        bind,
                              infer,          output,  reset_state, profile, release_memory};
