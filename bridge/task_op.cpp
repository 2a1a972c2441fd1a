#include "task_op.hpp"

#include <cstring>

#include <openvino/core/op_extension.hpp>
#include <openvino/op/op.hpp>

#include "team.hpp"

namespace decant {
namespace {

class TaskOp : public ov::op::Op {
public:
    OPENVINO_OP(TASK_OP_TYPE, WEIGHT_OP_OPSET);

    // The output is [rows, width]. Where `rows` is -1 there is one for every `per_row` elements of input 1; and if that
    // is 0, only the task table knows.
    struct Attributes {
        int64_t number = 0, rows = 0, width = 0, per_row = 0;
        ov::element::Type type;
    };

    TaskOp() = default;
    TaskOp(const ov::OutputVector &inputs, const Attributes &attributes) : Op(inputs), attributes_(attributes) {
        constructor_validate_and_infer_types();
    }

    void validate_and_infer_types() override {
        int64_t rows = attributes_.rows;
        if (rows < 0 && attributes_.per_row && get_input_partial_shape(1).is_static())
            rows = static_cast<int64_t>(ov::shape_size(get_input_shape(1))) / attributes_.per_row;
        set_output_type(0, attributes_.type, {rows, attributes_.width});
    }

    bool visit_attributes(ov::AttributeVisitor &visitor) override {
        visitor.on_attribute("number", attributes_.number);
        visitor.on_attribute("type", attributes_.type);
        visitor.on_attribute("rows", attributes_.rows);
        visitor.on_attribute("width", attributes_.width);
        visitor.on_attribute("per_row", attributes_.per_row);
        return true;
    }

    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector &inputs) const override {
        return std::make_shared<TaskOp>(inputs, attributes_);
    }

    bool has_evaluate() const override { return true; }

    bool evaluate(ov::TensorVector &outputs, const ov::TensorVector &inputs) const override {
        const void *data[MOST_TASK_INPUTS] = {};
        for (size_t i = 0; i < std::min(inputs.size(), std::size(data)); i++)
            data[i] = inputs[i].data();
        TaskTable *table = nullptr;
        std::memcpy(&table, data[0], sizeof(TaskTable *));
        auto number = static_cast<size_t>(attributes_.number);
        outputs[0].set_shape({task_rows(table, number), static_cast<size_t>(attributes_.width)});

        const Team team = arena_team();
        bool done = tbb::this_task_arena::isolate(
            [&] { return task_run(table, number, &team, data, outputs[0].data(), scratch); });
        OPENVINO_ASSERT(done, "a task failed");
        return true;
    }

private:
    Attributes attributes_;
};

} // namespace

ov::Extension::Ptr task_op_extension() { return std::make_shared<ov::OpExtension<TaskOp>>(); }

} // namespace decant
