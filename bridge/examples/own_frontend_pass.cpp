// Converts a model on the frontend, with a pass that takes over the write to one cache and spells it for a single
// sequence. It needs nothing of Decant's but the library's path.
//   own_frontend_pass MODEL FOLDER stateless|stateful LIBRARY
#include <iostream>

#include <openvino/core/graph_util.hpp>
#include <openvino/frontend/extension/decoder_transformation.hpp>
#include <openvino/frontend/manager.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/reshape.hpp>
#include <openvino/op/scatter_update.hpp>

namespace {

bool take_over(const std::shared_ptr<ov::Model> &model) {
    using namespace ov::op;
    for (const auto &node : model->get_ops()) {
        if (node->get_type_name() != std::string("SetRows") ||
            node->get_rt_info().at("cache").as<std::string>() != "cache_k.1")
            continue;
        auto ids = std::make_shared<v1::Reshape>(node->input_value(2),
                                                 v0::Constant::create(ov::element::i64, {1}, {-1}), false);
        auto axis = v0::Constant::create(ov::element::i64, {}, {2});
        ov::replace_node(node,
                         std::make_shared<v3::ScatterUpdate>(node->input_value(0), ids, node->input_value(1), axis));
        return true;
    }
    return false;
}

} // namespace

int main(int argc, char **argv) try {
    if (argc < 5) return 2;
    ov::frontend::FrontEndManager manager;
    manager.register_front_end("decant", std::string(argv[4]));
    auto frontend = manager.load_by_framework("decant");
    frontend->add_extension(std::make_shared<ov::frontend::DecoderTransformationExtension>(take_over));
    std::string path = argv[1], form = argv[3];
    auto input = frontend->load(ov::AnyMap{{"path", path}, {"form", form}, {"exact", true}});
    ov::save_model(frontend->convert(input), std::string(argv[2]) + "/openvino_model.xml", false);
    return 0;
} catch (const std::exception &exception) {
    std::cerr << exception.what() << '\n';
    return 1;
}
