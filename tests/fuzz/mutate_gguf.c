/* Most changes to a GGUF file's bytes only break its framing. These keep that, and so reach the code behind it. */
#include <math.h>

#include "gguf/metadata.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

typedef struct {
    uint8_t *data;
    size_t size;
    size_t most; /* that it may grow to */
    unsigned seed;
} MutatedFile;

static size_t pick(MutatedFile *in, size_t count) { return (size_t)rand_r(&in->seed) % count; }
static bool one_in(MutatedFile *in, size_t count) { return pick(in, count) == 0; }
static uint8_t *writable(MutatedFile *in, const char *at) { return in->data + (at - (const char *)in->data); }

static void change_number(MutatedFile *in, uint8_t *at, size_t bytes) {
    uint64_t power = (uint64_t)1 << pick(in, 8 * bytes);
    uint64_t old = 0;
    memcpy(&old, at, bytes);
    const uint64_t choices[] = {0, 1, pick(in, 9), pick(in, 300), old + 1, old - 1, old * 2, old / 2, power, power - 1};
    memcpy(at, &choices[pick(in, COUNT(choices))], bytes);
}

static void change_float(MutatedFile *in, uint8_t *at) {
    static const float choices[] = {0, 1, -1, 0.5F, 2, 1e-45F, 1e-20F, 1e10F, 3.4e38F, -3.4e38F, INFINITY, NAN};
    memcpy(at, &choices[pick(in, COUNT(choices))], sizeof(float));
}

/* The string may grow or shrink, and what follows it moves. */
static void change_string(MutatedFile *in, Str string) {
    uint8_t changed[256];
    uint8_t *at = writable(in, string.data);
    size_t room = MIN(sizeof changed, string.length + in->most - in->size);
    if (!room || string.length > room) return;
    memcpy(changed, at, string.length);
    uint64_t length = 0;
    if (!one_in(in, 16)) length = LLVMFuzzerMutate(changed, MAX(string.length, 1), room);
    memmove(at + length, at + string.length, (size_t)(in->data + in->size - at) - string.length);
    memcpy(at, changed, length);
    memcpy(at - sizeof length, &length, sizeof length);
    in->size += length - string.length;
}

static void change_entry(MutatedFile *in, const MetaEntry *entry) {
    Error err = {0};
    if (!entry->count || one_in(in, 8)) { /* which as good as removes it */
        change_string(in, entry->key);
        return;
    }
    Reader items = meta_items(entry, &err);
    for (size_t skip = pick(in, entry->count); skip; skip--)
        meta_next(entry, &items);
    uint8_t *at = writable(in, (const char *)items.at);
    if (entry->type->kind == META_STRING)
        change_string(in, meta_next(entry, &items).string);
    else if (entry->type->kind == META_REAL)
        change_float(in, at);
    else
        change_number(in, at, entry->type->bytes);
}

/* Where the parts of a tensor's description lie. */
typedef struct {
    Str name, shape, type_and_offset;
} TensorBytes;

static TensorBytes read_tensor(Reader *r) {
    TensorBytes tensor;
    tensor.name = read_string(r);
    uint32_t rank = read_u32(r);
    tensor.shape = read_bytes(r, rank, sizeof(uint64_t));
    tensor.type_and_offset = read_bytes(r, 1, sizeof(uint32_t) + sizeof(uint64_t));
    return tensor;
}

/* Changes a tensor's name, one of its lengths, or its type. */
static void change_tensor(MutatedFile *in, Reader *r, size_t index) {
    for (size_t i = 0; i < index && !failed(r->err); i++)
        read_tensor(r);
    TensorBytes tensor = read_tensor(r);
    if (failed(r->err) || !tensor.shape.length) return;
    switch (pick(in, 3)) {
    case 0: change_string(in, tensor.name); break;
    case 1: change_number(in, writable(in, tensor.shape.data) + 8 * pick(in, tensor.shape.length / 8), 8); break;
    default: *writable(in, tensor.type_and_offset.data) = (uint8_t)pick(in, 48);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    MutatedFile in = {.data = data, .size = size, .most = most, .seed = seed};
    Error err = {0};
    Reader r = {.at = data, .end = data + size, .err = &err};
    read_u64(&r); /* the magic and the version */
    size_t tensors = read_count(&r, MAX_TENSORS, "");
    size_t keys = read_count(&r, MAX_KEYS, "");
    Metadata meta = {0};
    bool keeps_framing = !one_in(&in, 5) && keys > 0;
    if (keeps_framing) keeps_framing = metadata_read(&meta, &r, keys);
    if (!keeps_framing)
        in.size = LLVMFuzzerMutate(data, size, most);
    else if (one_in(&in, 8))
        data[size - 1] = (uint8_t)pick(&in, 256);
    else if (tensors && one_in(&in, 3))
        change_tensor(&in, &r, pick(&in, tensors));
    else
        change_entry(&in, &meta.entries.at[pick(&in, keys)]);
    metadata_free(&meta);
    return in.size;
}
