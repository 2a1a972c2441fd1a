// `decant bench --json` for stock OpenVINO: on a GGUF file through its own frontend, or on an exported .xml.
//
//   openvino_peer MODEL THREADS PROMPT GENERATE DEPTH
//
// Both get the settings that meet Decant's accuracy bounds, f32 and an f16 cache, and the logits of one token.
#include <iostream>
#include <numeric>

#include <openvino/frontend/extension/decoder_transformation.hpp>
#include <openvino/frontend/gguf/adapt_to_genai.hpp>
#include <openvino/frontend/gguf/frontend.hpp>
#include <openvino/frontend/gguf/make_stateful.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/gather.hpp>
#include <openvino/openvino.hpp>

extern "C" {
#include "measure.h"
}

namespace {

namespace gguf = ov::frontend::gguf;

enum { ARG_MODEL = 1, ARG_THREADS, ARG_PROMPT, ARG_GENERATE, ARG_DEPTH, ARG_COUNT };

std::shared_ptr<ov::Model> from_gguf(const std::string &path) {
    gguf::FrontEnd frontend;
    frontend.add_extension(
        std::make_shared<ov::frontend::DecoderTransformationExtension>(gguf::pass::GGUFMakeStateful()));
    std::shared_ptr<ov::Model> model = frontend.convert(frontend.load(path));
    gguf::pass::AdaptToGenAI().run_on_model(model);
    return model;
}

// Gives the head only the last token, as GenAI does.
std::shared_ptr<ov::Model> from_export(const ov::Core &core, const std::string &path) {
    using ov::op::v0::Constant;
    std::shared_ptr<ov::Model> model = core.read_model(path);
    ov::Input<ov::Node> rows = model->output(0).get_node()->get_input_node_ptr(0)->input(0);
    rows.replace_source_output(std::make_shared<ov::op::v8::Gather>(rows.get_source_output(),
                                                                    Constant::create(ov::element::i64, {1}, {-1}),
                                                                    Constant::create(ov::element::i64, {}, {1})));
    model->validate_nodes_and_infer_types();
    return model;
}

struct OpenVinoPeer {
    ov::InferRequest request;
    size_t length = 0;
};

bool feed(void *self, const int32_t *tokens, int32_t count) {
    OpenVinoPeer &peer = *static_cast<OpenVinoPeer *>(self);
    auto length = static_cast<size_t>(count);
    ov::Tensor ids(ov::element::i64, {1, length});
    ov::Tensor positions(ov::element::i64, {1, length});
    ov::Tensor mask(ov::element::i64, {1, peer.length + length});
    ov::Tensor beam(ov::element::i32, {1});
    std::copy_n(tokens, length, ids.data<int64_t>());
    std::iota(positions.data<int64_t>(), positions.data<int64_t>() + length, peer.length);
    std::fill_n(mask.data<int64_t>(), mask.get_size(), 1);
    *beam.data<int32_t>() = 0;
    peer.request.set_tensor("input_ids", ids);
    peer.request.set_tensor("position_ids", positions);
    peer.request.set_tensor("attention_mask", mask);
    peer.request.set_tensor("beam_idx", beam);
    peer.request.infer();
    peer.length += length;
    return true;
}

bool reset(void *self) {
    OpenVinoPeer &peer = *static_cast<OpenVinoPeer *>(self);
    peer.request.reset_state();
    peer.length = 0;
    return true;
}

int run(const std::string &path, int threads, const Workload &workload) {
    ov::Core core;
    bool exported = std::filesystem::path(path).extension() == ".xml";
    ov::CompiledModel compiled = core.compile_model(
        exported ? from_export(core, path) : from_gguf(path), "CPU", ov::inference_num_threads(threads),
        ov::hint::enable_hyper_threading(true), ov::hint::inference_precision(ov::element::f32),
        ov::hint::kv_cache_precision(ov::element::f16));
    OpenVinoPeer peer{compiled.create_infer_request()};
    Subject subject{};
    subject.self = &peer;
    subject.vocabulary_size = static_cast<int32_t>(compiled.output(0).get_partial_shape()[2].get_length());
    subject.feed = feed;
    subject.reset = reset;
    Figures figures;
    if (!measure(&subject, &workload, &figures)) return 1;
    print_figures_json(&workload, threads, &figures);
    return 0;
}

} // namespace

int main(int argc, char **argv) {
    if (argc != ARG_COUNT) return 2;
    try {
        Workload workload{};
        workload.prompt = std::stoi(argv[ARG_PROMPT]);
        workload.generate = std::stoi(argv[ARG_GENERATE]);
        workload.depth = std::stoi(argv[ARG_DEPTH]);
        workload.repetitions = 1;
        return run(argv[ARG_MODEL], std::stoi(argv[ARG_THREADS]), workload);
    } catch (const std::exception &exception) {
        std::cerr << exception.what() << '\n';
        return 1;
    }
}
