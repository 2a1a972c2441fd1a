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

    // Each output is [rows, width]. Where `rows` is -1 there is one for every `per_row` elements of the input `port`;
    // and if that is 0, only the task table knows.
    enum Field { ROWS, WIDTH, PORT, PER_ROW, FIELDS };

    struct Attributes {
        int64_t number = 0;
        ov::element::Type type;
        std::vector<int64_t> outputs; // the fields of one after those of the other
    };

    TaskOp() = default;
    TaskOp(const ov::OutputVector &inputs, Attributes attributes) : Op(inputs), attributes_(std::move(attributes)) {
        constructor_validate_and_infer_types();
    }

    void validate_and_infer_types() override {
        for (size_t output = 0; output < attributes_.outputs.size() / FIELDS; output++)
            set_output_type(output, attributes_.type, {foreseen_rows(output), field(output, WIDTH)});
    }

    bool visit_attributes(ov::AttributeVisitor &visitor) override {
        visitor.on_attribute("number", attributes_.number);
        visitor.on_attribute("type", attributes_.type);
        visitor.on_attribute("outputs", attributes_.outputs);
        return true;
    }

    std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector &inputs) const override {
        return std::make_shared<TaskOp>(inputs, attributes_);
    }

    bool has_evaluate() const override { return true; }

    bool evaluate(ov::TensorVector &outputs, const ov::TensorVector &inputs) const override {
        TaskMemory memory{};
        memory.scratch = scratch;
        for (size_t i = 0; i < std::min(inputs.size(), std::size(memory.inputs)); i++)
            memory.inputs[i] = inputs[i].data();
        TaskTable *table = nullptr;
        std::memcpy(&table, memory.inputs[0], sizeof(TaskTable *));

        auto number = static_cast<size_t>(attributes_.number);
        for (size_t i = 0; i < std::min(outputs.size(), std::size(memory.outputs)); i++) {
            outputs[i].set_shape({task_rows(table, number, i), static_cast<size_t>(field(i, WIDTH))});
            memory.outputs[i] = outputs[i].data();
        }

        const Team team = arena_team();
        bool done = tbb::this_task_arena::isolate([&] { return task_run(table, number, &team, &memory); });
        OPENVINO_ASSERT(done, "a task failed");
        return true;
    }

private:
    int64_t field(size_t output, Field which) const { return attributes_.outputs[output * FIELDS + which]; }

    int64_t foreseen_rows(size_t output) const {
        auto port = static_cast<size_t>(field(output, PORT));
        if (!port || get_input_partial_shape(port).is_dynamic()) return field(output, ROWS);
        return static_cast<int64_t>(ov::shape_size(get_input_shape(port))) / field(output, PER_ROW);
    }

    Attributes attributes_;
};

} // namespace

ov::Extension::Ptr task_op_extension() { return std::make_shared<ov::OpExtension<TaskOp>>(); }

} // namespace decant
