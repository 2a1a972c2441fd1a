#include "reader.hpp"

#include <openvino/op/constant.hpp>

#include "chain_op.hpp"
#include "weight_op.hpp"

namespace decant {
namespace {

// Lets constants lie anywhere in memory, where OpenVINO's own reader wants them all in one buffer.
class ConstantExtension : public ov::BaseOpExtension {
public:
    ConstantExtension(const BridgeDocument &document, std::shared_ptr<void> owner)
        : document_(document), owner_(std::move(owner)) {}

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
        if (const void *bytes = document_.borrow(document_.constants, static_cast<size_t>(index)))
            return {std::make_shared<ov::op::v0::Constant>(type, shape, bytes, owner_)};
        ov::Tensor made(type, shape);
        document_.make(document_.constants, static_cast<size_t>(index), made.data());
        return {std::make_shared<ov::op::v0::Constant>(made)};
    }

private:
    BridgeDocument document_;
    std::shared_ptr<void> owner_;
};

} // namespace

std::shared_ptr<ov::Model> read_document(ov::Core &core, const BridgeDocument &document,
                                         const std::shared_ptr<void> &owner) {
    core.add_extension({weight_op_extension(document.kernels), chain_op_extension(document),
                        std::make_shared<ConstantExtension>(document, owner)});
    return core.read_model(std::string(document.xml), ov::Tensor());
}

} // namespace decant
