#include "arch/loader.h"

#include <inttypes.h>
#include <stdio.h>

/* ---- Keys ---- */

static const Range counts = {0, INT32_MAX};

const char *arch_key(Loader *loader, const char *suffix) {
    snprintf(loader->key, sizeof loader->key, "%s.%s", loader->arch->name, suffix);
    return loader->key;
}

const char *required_key(Loader *loader, const char *suffix) {
    meta_require(loader->meta, arch_key(loader, suffix), &loader->err);
    return loader->key;
}

/* Lengths are small enough that a few products of two can be added up. */
int64_t key_length(Loader *loader, const char *suffix) {
    return meta_integer(loader->meta, required_key(loader, suffix), (Range){1, 1 << 24}, 1, &loader->err);
}

int64_t key_count(Loader *loader, const char *suffix, int64_t fallback) {
    return meta_integer(loader->meta, arch_key(loader, suffix), counts, fallback, &loader->err);
}

int64_t key_layer_count(Loader *loader, const char *suffix, int64_t layer, int64_t fallback) {
    return meta_layer_integer(loader->meta, arch_key(loader, suffix), (size_t)layer, (Range){0, 1 << 24}, fallback,
                              &loader->err);
}

float key_real(Loader *loader, const char *suffix, float fallback) {
    return meta_real(loader->meta, arch_key(loader, suffix), fallback, &loader->err);
}

bool key_flag(Loader *loader, const char *suffix, bool fallback) {
    return meta_bool(loader->meta, arch_key(loader, suffix), fallback, &loader->err);
}

void refuse_key(Loader *loader, const char *because) {
    fail(&loader->err, DECANT_UNSUPPORTED,
         "key %s has a value that is not supported: %s; use another file of the model", loader->key, because);
}

/* ---- Names ---- */

Name name_of(const char *format, ...) {
    Name name;
    va_list args;
    va_start(args, format);
    vsnprintf(name.text, sizeof name.text, format, args);
    va_end(args);
    return name;
}

/* Takes "blk.N." off the name, and gives N; or -1. */
static int64_t take_layer(Str *name) {
    if (!str_starts(*name, "blk.")) return -1;
    int64_t layer = 0;
    size_t at = strlen("blk.");
    while (at < name->length && is_one_of(name->data[at], "0123456789") && layer < MAX_LAYERS) {
        layer = 10 * layer + (name->data[at] - '0');
        at++;
    }
    if (at == name->length || name->data[at] != '.') return -1;
    *name = str_from(*name, at + 1);
    return layer;
}

static const char *kind_of(const Name *name) {
    Str kind = str_of(name->text);
    take_layer(&kind);
    return kind.data;
}

/* Some scales only say how llama.cpp may round activations and caches. */
static bool is_ignored(const Arch *arch, Str kind) {
    if (arch->classifier && str_starts(kind, "cls.")) return false;
    if (arch->traits & CLS_PROJECTION && str_is_among(kind, "cls.output.weight cls.output.bias")) return false;
    return str_is_among(kind, arch->ignores) || str_ends(kind, ".input_scale") ||
           str_is_among(kind, "attn_k.k_scale attn_v.v_scale") || str_starts(kind, "cls.");
}

bool loader_start(Loader *loader, Purpose purpose) {
    int64_t stored =
        meta_integer(loader->meta, required_key(loader, "block_count"), (Range){1, MAX_LAYERS}, 1, &loader->err);
    int64_t drafting =
        meta_integer(loader->meta, arch_key(loader, "nextn_predict_layers"), (Range){0, stored - 1}, 0, &loader->err);
    loader->layers = stored - drafting;
    int64_t visible = purpose == FOR_MTP ? loader->layers + 1 : loader->layers;
    loader->used = heap_array(loader->file->tensors.count, sizeof *loader->used, &loader->err);
    for (size_t i = 0; i < loader->file->tensors.count && !failed(&loader->err); i++) {
        const FileTensor *tensor = &loader->file->tensors.at[i];
        Str kind = tensor->name;
        int64_t layer = take_layer(&kind);
        bool only_drafts = layer >= visible && layer < stored;
        loader->used[i] = only_drafts || is_ignored(loader->arch, kind) || tensor->is_bundled;
        if (!loader->used[i] && layer < visible) map_put(&loader->kinds, kind, 0, &loader->err);
        if (purpose == FOR_MTP && layer != loader->layers) loader->used[i] = true; /* by the model's graph */
    }
    if (loader->arch->needs) need_kinds(loader, loader->arch->needs);
    return !failed(&loader->err);
}

decant_graph *loader_finish(Loader *loader, Error *err) {
    free(loader->used);
    map_free(&loader->kinds);
    map_free(&loader->needed);

    if (loader->sink && failed(&loader->err)) loader->sink->add(loader->sink->user, &loader->err);
    fail_as(err, &loader->first_tensor);
    fail_as(err, &loader->err);
    if (!failed(err)) return loader->graph;
    decant_graph_destroy(loader->graph);
    return NULL;
}

bool has_kind(const Loader *loader, const char *kind) { return map_get(&loader->kinds, str_of(kind)) != MAP_ABSENT; }

const FileTensor *find_tensor(const Loader *loader, Name name) {
    return has_kind(loader, kind_of(&name)) ? file_tensor(loader->file, name.text) : NULL;
}

int64_t length_or_one(const FileTensor *tensor, int axis) {
    assert(axis >= 0 && axis < (int)COUNT(tensor->shape));
    if (!tensor || tensor->shape[axis] < 1) return 1;
    return MIN(tensor->shape[axis], INT32_MAX);
}

void need_kinds(Loader *loader, const char *kinds) {
    while (*kinds) {
        Str kind = take_word(&kinds);
        map_put(&loader->needed, kind, 0, &loader->err);
    }
}

bool needs_kind(const Loader *loader, const char *kind) { return map_get(&loader->needed, str_of(kind)) != MAP_ABSENT; }

bool uses_tensor(const Loader *loader, Name name) {
    return find_tensor(loader, name) || needs_kind(loader, kind_of(&name));
}

/* ---- Loading ---- */

PRINTF_LIKE(3) static bool report(Loader *loader, decant_status status, const char *format, ...) {
    if (failed(&loader->err) || decant_graph_status(loader->graph, NULL)) return false; /* shapes are then guesses */
    Error problem = {0};
    va_list args;
    va_start(args, format);
    fail_with_list(&problem, status, format, args);
    va_end(args);
    if (loader->sink) loader->sink->add(loader->sink->user, &problem);
    return fail_as(&loader->first_tensor, &problem);
}

static bool check_type(Loader *loader, const FileTensor *tensor) {
    if (tensor->type && tensor->type->is_weight) return true;
    bool *refused = &loader->type_refused[MIN(tensor->type_number, TYPE_LIMIT - 1)];
    if (*refused) return false;
    *refused = true;
    Name type = tensor->type ? name_of("%s", tensor->type->name) : name_of("number %u", tensor->type_number);
    return report(loader, DECANT_UNSUPPORTED,
                  "tensor %.*s has weight type %s, which is not supported; get a file in the types of "
                  "decant_list(DECANT_LIST_TYPES)",
                  STR_ARGS(tensor->name), type.text);
}

static Name shape_name(const int64_t shape[4]) {
    if (shape[3] != 1)
        return name_of("[%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "]", shape[0], shape[1], shape[2], shape[3]);
    if (shape[2] != 1) return name_of("[%" PRId64 ", %" PRId64 ", %" PRId64 "]", shape[0], shape[1], shape[2]);
    if (shape[1] != 1) return name_of("[%" PRId64 ", %" PRId64 "]", shape[0], shape[1]);
    return name_of("[%" PRId64 "]", shape[0]);
}

static void report_missing(Loader *loader, const char *name) {
    if (strcmp(name, loader->last_missing.text) == 0) return;
    loader->last_missing = name_of("%s", name);
    report(loader, DECANT_BAD_INPUT, "tensor %s is missing; download or make the GGUF file again", name);
}

void require_tensor(Loader *loader, Name name) {
    if (!find_tensor(loader, name)) report_missing(loader, name.text);
}

static bool check_tensor(Loader *loader, const char *name, const FileTensor *tensor, const int64_t shape[4]) {
    if (!tensor) {
        report_missing(loader, name);
        return false;
    }
    loader->used[tensor - loader->file->tensors.at] = true;
    if (memcmp(tensor->shape, shape, sizeof tensor->shape) != 0)
        return report(loader, DECANT_BAD_INPUT,
                      "tensor %s has shape %s, but the model's keys call for %s; download or make the GGUF file again",
                      name, shape_name(tensor->shape).text, shape_name(shape).text);
    return check_type(loader, tensor);
}

/* The weight of shape `wanted` that starts at element `first` of a tensor of shape `whole`. */
static decant_value load(Loader *loader, Name name, const int64_t whole[4], const int64_t wanted[4], int64_t first) {
    const FileTensor *tensor = find_tensor(loader, name);
    if (!check_tensor(loader, name.text, tensor, whole))
        return decant_graph_weight(loader->graph, name.text, DECANT_TYPE_F32, wanted,
                                   "never read: the graph is thrown away");
    if (first % tensor->type->block_weights)
        report(loader, DECANT_UNSUPPORTED, "tensor %s cannot be cut inside a block; store it as F32", name.text);
    return decant_graph_weight(loader->graph, name.text, (decant_type)tensor->type->id, wanted,
                               tensor->data + type_bytes(tensor->type, (size_t)first));
}

decant_value load_tensor(Loader *loader, Name name, int64_t width, int64_t height, int64_t depth) {
    const int64_t shape[4] = {width, height, depth, 1};
    return load(loader, name, shape, shape, 0);
}

decant_value load_flattened(Loader *loader, Name name, const int64_t stored[4], int64_t width, Part rows) {
    int64_t first = 0;
    __builtin_mul_overflow(width, rows.first, &first); /* no tensor fits a shape so large */
    return load(loader, name, stored, (int64_t[]){width, rows.count, 1, 1}, first);
}

decant_value load_rows(Loader *loader, Name name, int64_t width, Part rows) {
    return load_flattened(loader, name, (int64_t[]){width, rows.total, 1, 1}, width, rows);
}

decant_value load_elements(Loader *loader, Name name, Part elements) {
    return load(loader, name, (int64_t[]){elements.total, 1, 1, 1}, (int64_t[]){elements.count, 1, 1, 1},
                elements.first);
}

void allow_tensors(Loader *loader, Name prefix) {
    for (size_t i = 0; i < loader->file->tensors.count; i++)
        if (str_starts(loader->file->tensors.at[i].name, prefix.text)) loader->used[i] = true;
}

void refuse_unused_tensors(Loader *loader) {
    for (size_t i = 0; i < loader->file->tensors.count; i++) {
        if (!loader->used[i])
            report(loader, DECANT_UNSUPPORTED,
                   "tensor %.*s is not part of the %s architecture as Decant builds it, and the answers could be wrong "
                   "without it",
                   STR_ARGS(loader->file->tensors.at[i].name), loader->arch->name);
    }
}
