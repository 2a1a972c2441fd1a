#include "linked_constant.hpp"

#include <cstring>

#include <openvino/core/op_extension.hpp>
#include <openvino/op/constant.hpp>

#include "bridge.h"

extern "C" {
#include "base/mapping.h"
}

namespace decant {
namespace {

// An IR may come from anywhere, so it can make us read no other kind of file.
std::shared_ptr<Mapping> map_gguf(const std::string &path) {
    std::shared_ptr<Mapping> file(new Mapping{}, [](Mapping *unused) {
        mapping_close(unused);
        delete unused;
    });
    decant_error err{};
    bool opened = mapping_open(file.get(), path.c_str(), &err);
    OPENVINO_ASSERT(opened, path, ": ", err.message);
    OPENVINO_ASSERT(file->size >= 4 && !std::memcmp(file->data, "GGUF", 4), path, ": this is not a GGUF file");
    return file;
}

class LinkedConstantExtension : public ov::BaseOpExtension {
public:
    const ov::DiscreteTypeInfo &get_type_info() const override {
        static const ov::DiscreteTypeInfo info{BRIDGE_LINKED_CONSTANT_TYPE, WEIGHT_OP_OPSET};
        return info;
    }
    std::vector<ov::Extension::Ptr> get_attached_extensions() const override { return {}; }

    ov::OutputVector create(const ov::OutputVector &, ov::AttributeVisitor &visitor) const override {
        ov::element::Type type;
        ov::Shape shape;
        std::string path;
        int64_t file_size = 0;
        int64_t offset = 0;
        visitor.on_attribute("element_type", type);
        visitor.on_attribute("shape", shape);
        visitor.on_attribute("file", path);
        visitor.on_attribute("file_size", file_size);
        visitor.on_attribute("start", offset);

        std::shared_ptr<Mapping> file = map_gguf(path);
        size_t start = static_cast<size_t>(offset);
        size_t size = ov::shape_size(shape) * type.size();
        bool fits = file->size == static_cast<size_t>(file_size) && start <= file->size && size <= file->size - start;
        OPENVINO_ASSERT(fits, path, ": the file has changed since this model was linked to it; link it again");
        const void *bytes = file->data + start;
        mapping_narrow(file.get(), start, size);
        return {std::make_shared<ov::op::v0::Constant>(type, shape, bytes, file)};
    }
};

} // namespace

ov::Extension::Ptr linked_constant_extension() { return std::make_shared<LinkedConstantExtension>(); }

} // namespace decant
