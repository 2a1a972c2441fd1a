#include "gguf/shard.h"

#include <inttypes.h>
#include <limits.h>

static bool read_preamble(ModelFile *file, Reader *r) {
    read_bytes(r, 4, 1);
    file->version = read_u32(r);
    if (failed(r->err)) return false;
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
    uint64_t room = (uint64_t)1 << 56;
    uint64_t elements = 1;
    for (size_t i = 0; i < COUNT(tensor->shape); i++) {
        uint64_t length = 1;
        if (i < tensor->rank) length = read_u64(r);
        if (length > room) return fail(r->err, DECANT_BAD_INPUT, "its shape is impossibly large; the file is damaged");
        room /= MAX(length, 1);
        elements *= length;
        tensor->shape[i] = (int64_t)length;
    }
    tensor->type_number = read_u32(r);
    tensor->offset = read_u64(r);
    tensor->type = tensor->type_number == TYPE_Q2_0_LONG ? NULL : type_of(tensor->type_number);
    if (tensor->type && tensor->shape[0] % tensor->type->block_weights)
        return fail(r->err, DECANT_BAD_INPUT, "its rows of %" PRId64 " are not whole %s blocks of %u", tensor->shape[0],
                    tensor->type->name, tensor->type->block_weights);
    tensor->bytes = tensor->type ? type_bytes(tensor->type, elements) : 0;
    return !failed(r->err);
}

static bool read_tensors(ModelFile *file, Reader *r, size_t count) {
    for (size_t i = 0; i < count; i++) {
        FileTensor tensor = {.name = read_name(r)};
        if (failed(r->err)) return false;
        if (!read_tensor(&tensor, r)) return error_wrap(r->err, "tensor %.*s", STR_ARGS(tensor.name));
        if (map_get(&file->tensor_by_name, tensor.name) != MAP_ABSENT)
            return fail(r->err, DECANT_BAD_INPUT, "tensor %.*s appears twice; the file is damaged",
                        STR_ARGS(tensor.name));
        if (!vec_push(&file->tensors, tensor, r->err)) return false;
        if (!map_put(&file->tensor_by_name, tensor.name, (int32_t)file->tensors.count - 1, r->err)) return false;
    }
    return true;
}

/* The tensors of one shard, and the bytes that they lie in. */
typedef struct {
    FileTensor *begin, *end;
    const Mapping *mapping;
    size_t start; /* in the mapping; the tensors' offsets count from here */
    size_t alignment;
} TensorData;

static uint64_t bytes_as(const FileTensor *tensor, const Type *type) {
    return type_bytes(type, (size_t)(tensor->shape[0] * tensor->shape[1] * tensor->shape[2] * tensor->shape[3]));
}

/* Two layouts share Q2_0's number. Only the room between the tensors tells them apart. */
static bool has_long_q2_0(const TensorData *data) {
    const Type *type = type_of(TYPE_Q2_0_LONG);
    bool too_tight = false;
    for (const FileTensor *tensor = data->begin; tensor < data->end; tensor++) {
        if (tensor->type_number != TYPE_Q2_0) continue;
        uint64_t next_offset = tensor + 1 < data->end ? tensor[1].offset : data->mapping->size - data->start;
        uint64_t room = next_offset - tensor->offset;
        uint64_t bytes = bytes_as(tensor, type);
        if (tensor->shape[0] % type->block_weights || (room != bytes && room != round_up(bytes, data->alignment)))
            return false;
        if (room < tensor->bytes) too_tight = true;
    }
    return too_tight;
}

/* Looks for another file's start in and just after the padding that follows the last tensor, which ends at `end`. */
static bool is_followed_by_gguf(const TensorData *data, size_t end) {
    size_t size = data->mapping->size;
    size_t from = end;
    if (data->begin == data->end) from -= MIN(from, data->alignment); /* a shard with no tensors is not always padded */
    from = MIN(from, size);
    size_t to = MIN(round_up(end, data->alignment) + 8, size);
    return from && memmem(data->mapping->data + from, to - from, "GGUF\3\0\0", 8);
}

static bool locate_tensors(const TensorData *data, Error *err) {
    bool is_long = has_long_q2_0(data);
    size_t size = data->mapping->size;
    size_t last = data->start; /* the end of the tensors so far */
    for (FileTensor *tensor = data->begin; tensor < data->end; tensor++) {
        if (is_long && tensor->type_number == TYPE_Q2_0) {
            tensor->type = type_of(TYPE_Q2_0_LONG);
            tensor->bytes = bytes_as(tensor, tensor->type);
        }
        if (tensor->offset % data->alignment || tensor->offset > INT64_MAX)
            return fail(err, DECANT_BAD_INPUT, "tensor %.*s has the impossible offset %" PRIu64 "; the file is damaged",
                        STR_ARGS(tensor->name), tensor->offset);
        uint64_t end = data->start + tensor->offset + tensor->bytes;
        if (end > size)
            return fail(err, DECANT_BAD_INPUT,
                        "the file is cut off: tensor %.*s ends at byte %" PRIu64
                        ", but the file has %zu; download it again",
                        STR_ARGS(tensor->name), end, size);
        if (data->start + tensor->offset < last)
            return fail(err, DECANT_BAD_INPUT, "tensor %.*s starts before the end of tensor %.*s; the file is damaged",
                        STR_ARGS(tensor->name), STR_ARGS(tensor[-1].name));
        tensor->data = data->mapping->data + data->start + tensor->offset;
        last = end;
    }

    if (is_followed_by_gguf(data, last))
        return fail(err, DECANT_BAD_INPUT,
                    "another GGUF file follows this one, as when shards are joined with `cat`; keep them apart and "
                    "name any one, or join them with `llama-gguf-split --merge`");
    return true;
}

static bool read_header(ModelFile *file, Metadata *meta, Reader *r) {
    if (!read_preamble(file, r)) return false;
    size_t tensor_count = read_count(r, MAX_TENSORS, "tensors");
    size_t key_count = read_count(r, MAX_KEYS, "keys");
    within_limit(file->tensors.count + tensor_count, MAX_TENSORS, "tensors", r->err);
    if (!metadata_read(meta, r, key_count)) return false;
    if (!vec_reserve(&file->tensors, 1, r->err)) return false; /* so that `at` is never NULL */
    return read_tensors(file, r, tensor_count);
}

bool shard_read(ModelFile *file, const char *path, Metadata *meta, Error *err) {
    if (!vec_push(&file->shards, (MappedFile){0}, err)) return false;
    MappedFile *shard = &file->shards.at[file->shards.count - 1];
    Mapping *mapping = &shard->memory;
    if (!mapping_open(mapping, path, err)) return false;
    char absolute[PATH_MAX];
    if (realpath(path, absolute)) shard->path = arena_format(&file->edits, err, "%s", absolute);
    file->bytes += mapping->size;
    Str bytes = {(const char *)mapping->data, mapping->size};
    if (!str_starts(bytes, "GGUF")) return refuse_foreign_file(bytes, err);

    size_t first = file->tensors.count;
    Reader r = {.at = mapping->data, .end = mapping->data + mapping->size, .err = err};
    if (!read_header(file, meta, &r)) return false;
    size_t alignment = (size_t)meta_integer(meta, "general.alignment", (Range){1, 1 << 30}, 32, err);
    if (alignment & (alignment - 1))
        fail(err, DECANT_BAD_INPUT, "key general.alignment is %zu, but must be a power of two", alignment);
    if (failed(err)) return false;
    TensorData data = {.begin = file->tensors.at + first,
                       .end = file->tensors.at + file->tensors.count,
                       .mapping = mapping,
                       .start = round_up((size_t)(r.at - mapping->data), alignment),
                       .alignment = alignment};
    return locate_tensors(&data, err);
}
