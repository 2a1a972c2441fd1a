#include "set_rows.hpp"

#include <openvino/core/graph_util.hpp>
#include <openvino/op/broadcast.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/convert.hpp>
#include <openvino/op/scatter_elements_update.hpp>
#include <openvino/op/shape_of.hpp>

namespace decant {
namespace {

enum { INPUT_TARGET, INPUT_ROWS, INPUT_IDS };

} // namespace

SetRows::SetRows(const ov::OutputVector &inputs, std::string cache) : Op(inputs), cache_(std::move(cache)) {
    constructor_validate_and_infer_types();
}

void SetRows::validate_and_infer_types() {
    set_output_type(0, get_input_element_type(INPUT_TARGET), get_input_partial_shape(INPUT_TARGET));
    get_rt_info()["cache"] = cache_; // for passes that do not have this header
}

bool SetRows::visit_attributes(ov::AttributeVisitor &visitor) {
    visitor.on_attribute("cache", cache_);
    return true;
}

std::shared_ptr<ov::Node> SetRows::clone_with_new_inputs(const ov::OutputVector &inputs) const {
    return std::make_shared<SetRows>(inputs, cache_);
}

std::vector<std::shared_ptr<SetRows>> cache_writes(const ov::Model &model) {
    std::vector<std::shared_ptr<SetRows>> writes;
    for (const auto &node : model.get_ordered_ops()) {
        auto write = ov::as_type_ptr<SetRows>(node);
        if (write) writes.push_back(write);
    }
    return writes;
}

void lower_cache_writes(const ov::Model &model) {
    using namespace ov::op;
    for (const auto &write : cache_writes(model)) {
        auto rows = std::make_shared<v0::Convert>(write->input_value(INPUT_ROWS), write->get_element_type());
        auto ids = std::make_shared<v3::Broadcast>(write->input_value(INPUT_IDS), std::make_shared<v3::ShapeOf>(rows));
        auto axis = v0::Constant::create(ov::element::i64, {}, {2});
        auto scatter = std::make_shared<v3::ScatterElementsUpdate>(write->input_value(INPUT_TARGET), ids, rows, axis);
        ov::replace_node(write, scatter);
    }
}

} // namespace decant
