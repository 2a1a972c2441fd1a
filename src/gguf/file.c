#include "gguf/file.h"

#include <inttypes.h>

static bool read_preamble(ModelFile *file, Reader *r) {
    if (file->mapping.size < 4 || !str_is(read_bytes(r, 4, 1), "GGUF"))
        return fail(r->err, DECANT_BAD_INPUT, "not a GGUF file: it %s",
                    file->mapping.size ? "does not start with \"GGUF\"" : "is empty");
    file->version = read_u32(r);
    if (file->version == 2 || file->version == 3) return true;
    if (file->version && !(file->version & 0xffff))
        return fail(r->err, DECANT_UNSUPPORTED, "this GGUF file is big-endian; get a little-endian one");
    return fail(r->err, DECANT_UNSUPPORTED, "GGUF version %u is not supported; get a file of version 2 or 3",
                file->version);
}

static bool read_tensor(FileTensor *tensor, Reader *r) {
    tensor->rank = read_u32(r);
    if (tensor->rank > COUNT(tensor->shape))
        return fail(r->err, DECANT_BAD_INPUT, "it has %u axes, but 4 is the most", tensor->rank);
    /* Bounded so that the size in bytes cannot overflow, with or without an empty axis. */
    uint64_t elements = 1, room = (uint64_t)1 << 56;
    for (size_t i = 0; i < COUNT(tensor->shape); i++) {
        uint64_t length = i < tensor->rank ? read_u64(r) : 1;
        if (length > room) return fail(r->err, DECANT_BAD_INPUT, "its shape is impossibly large; the file is damaged");
        room /= MAX(length, 1);
        elements *= length;
        tensor->shape[i] = (int64_t)length;
    }
    tensor->type_number = read_u32(r);
    tensor->offset = read_u64(r);
    tensor->type = type_of(tensor->type_number);
    if (tensor->type && tensor->shape[0] % tensor->type->block_weights)
        return fail(r->err, DECANT_BAD_INPUT, "its rows of %" PRId64 " are not whole %s blocks of %u", tensor->shape[0],
                    tensor->type->name, tensor->type->block_weights);
    tensor->bytes = tensor->type ? type_bytes(tensor->type, elements) : 0;
    return !failed(r->err);
}

static bool read_tensors(ModelFile *file, Reader *r, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        FileTensor tensor = {.name = read_string(r)};
        if (failed(r->err)) return false;
        if (!read_tensor(&tensor, r)) return error_wrap(r->err, "tensor %.*s", STR_ARGS(tensor.name));
        if (map_get(&file->tensor_by_name, tensor.name) != MAP_ABSENT)
            return fail(r->err, DECANT_BAD_INPUT, "tensor %.*s appears twice; the file is damaged",
                        STR_ARGS(tensor.name));
        if (!vec_push(&file->tensors, tensor, r->err) ||
            !map_put(&file->tensor_by_name, tensor.name, (int32_t)i, r->err))
            return false;
    }
    return true;
}

static bool locate_tensors(ModelFile *file, size_t header_bytes, Error *err) {
    size_t alignment = (size_t)meta_integer(&file->meta, "general.alignment", (Range){1, 1 << 30}, 32, err);
    if (alignment & (alignment - 1))
        return fail(err, DECANT_BAD_INPUT, "key general.alignment is %zu, but must be a power of two", alignment);
    size_t start = round_up(header_bytes, alignment), size = file->mapping.size;
    for (size_t i = 0; i < file->tensors.count; i++) {
        FileTensor *tensor = &file->tensors.at[i];
        if (tensor->offset % alignment || tensor->offset > INT64_MAX)
            return fail(err, DECANT_BAD_INPUT, "tensor %.*s has the impossible offset %" PRIu64 "; the file is damaged",
                        STR_ARGS(tensor->name), tensor->offset);
        uint64_t end = start + tensor->offset + tensor->bytes;
        if (end > size)
            return fail(err, DECANT_BAD_INPUT,
                        "the file is cut off: tensor %.*s ends at byte %" PRIu64
                        ", but the file has %zu; download it again",
                        STR_ARGS(tensor->name), end, size);
        tensor->data = file->mapping.data + start + tensor->offset;
    }
    return !failed(err);
}

bool file_open(ModelFile *file, const char *path, Error *err) {
    if (!mapping_open(&file->mapping, path, err)) return false;
    const uint8_t *start = file->mapping.data;
    Reader r = {start, start ? start + file->mapping.size : NULL, err};
    if (!read_preamble(file, &r)) return false;
    uint64_t tensor_count = read_u64(&r), key_count = read_u64(&r);
    if (tensor_count > INT32_MAX || key_count > INT32_MAX)
        return fail(err, DECANT_BAD_INPUT,
                    "the header claims %" PRIu64 " tensors and %" PRIu64 " keys; the file is damaged", tensor_count,
                    key_count);
    return metadata_read(&file->meta, &r, key_count) && read_tensors(file, &r, tensor_count) &&
           locate_tensors(file, (size_t)(r.at - start), err);
}

void file_close(ModelFile *file) {
    metadata_free(&file->meta);
    free(file->tensors.at);
    map_free(&file->tensor_by_name);
    mapping_close(&file->mapping);
}

const FileTensor *file_tensor(const ModelFile *file, const char *name) {
    int32_t index = map_get(&file->tensor_by_name, str_of(name));
    return index == MAP_ABSENT ? NULL : &file->tensors.at[index];
}
