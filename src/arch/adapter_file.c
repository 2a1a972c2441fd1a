#include "arch/adapter_file.h"

#include <inttypes.h>

#define OTHER_MODEL "use the model that the adapter was trained on"
#define DAMAGED "download or convert the adapter again"

static const char alpha_key[] = "adapter.lora.alpha";

LoraPair adapter_pair(const ModelFile *adapter, Name matrix) {
    const FileTensor *a = file_tensor(adapter, name_of("%s" LORA_A_SUFFIX, matrix.text).text);
    const FileTensor *b = file_tensor(adapter, name_of("%s" LORA_B_SUFFIX, matrix.text).text);
    if (!a || !b) return (LoraPair){0};
    float alpha = meta_real(&adapter->meta, alpha_key, 0, &(Error){0});
    return (LoraPair){.a = a, .b = b, .factor = alpha == 0 ? 1 : alpha / (float)length_or_one(b, 0)};
}

Name adapted_name(const FileTensor *tensor) {
    Str name = {tensor->name.data, tensor->name.length - strlen(LORA_A_SUFFIX)};
    return name_of("%.*s", STR_ARGS(name));
}

/* ---- Keys ---- */

bool check_is_no_adapter(const Metadata *meta, Error *err) {
    Str type = meta_string(meta, "general.type", "model", &(Error){0});
    if (!str_is(type, "adapter") && !meta_find(meta, "adapter.type")) return true;
    return fail(err, DECANT_UNSUPPORTED,
                "this is a LoRA adapter, and no model; name the model that it was trained on, and this file with the "
                "option adapters");
}

static bool check_kind(const Metadata *meta, Error *err) {
    Str type = meta_string(meta, "general.type", "model", err);
    if (!str_is(type, "adapter"))
        return fail(err, DECANT_BAD_INPUT,
                    "it is no adapter, as key general.type is '%.*s'; name a file that llama.cpp's "
                    "convert_lora_to_gguf.py wrote",
                    STR_ARGS(type));
    Str method = meta_string(meta, "adapter.type", "", err);
    if (!str_is(method, "lora"))
        return fail(err, DECANT_UNSUPPORTED, "key adapter.type is '%.*s', and only 'lora' is supported",
                    STR_ARGS(method));
    if (meta_find(meta, "adapter.alora.invocation_tokens"))
        return fail(err, DECANT_UNSUPPORTED,
                    "it is an activated LoRA (key adapter.alora.invocation_tokens), which is not supported; use a "
                    "plain LoRA adapter, or llama.cpp with the plug-in");
    meta_real(meta, alpha_key, 0, err);
    return !failed(err);
}

static bool check_architecture(const ModelFile *adapter, const ModelFile *model, Error *err) {
    Str theirs = meta_string(&adapter->meta, "general.architecture", "", err);
    Str ours = meta_string(&model->meta, "general.architecture", "", err);
    if (str_equal(theirs, ours)) return !failed(err);
    return fail(err, DECANT_BAD_INPUT, "it is for architecture '%.*s', but the model has '%.*s'; " OTHER_MODEL,
                STR_ARGS(theirs), STR_ARGS(ours));
}

/* ---- Tensors ---- */

/* A tied model has one matrix for its embeddings and its head, which an adapter still tells apart. */
static const FileTensor *base_tensor(const ModelFile *model, Name name) {
    const FileTensor *tensor = file_tensor(model, name.text);
    if (tensor) return tensor;
    if (!strcmp(name.text, "output.weight")) return file_tensor(model, "token_embd.weight");
    if (!strcmp(name.text, "token_embd.weight")) return file_tensor(model, "output.weight");
    return NULL;
}

static bool check_half(const FileTensor *tensor, const int64_t shape[4], Error *err) {
    const int64_t *has = tensor->shape;
    if (memcmp(has, shape, sizeof tensor->shape) != 0)
        return fail(err, DECANT_BAD_INPUT,
                    "tensor %.*s has shape [%" PRId64 ", %" PRId64 ", %" PRId64 "], but the model calls for [%" PRId64
                    ", %" PRId64 ", %" PRId64 "]; " OTHER_MODEL,
                    STR_ARGS(tensor->name), has[0], has[1], has[2], shape[0], shape[1], shape[2]);
    if (tensor->type && tensor->type->is_weight) return true;
    return fail(err, DECANT_UNSUPPORTED, "tensor %.*s has a type that is not supported; convert the adapter to F16",
                STR_ARGS(tensor->name));
}

static bool check_shapes(LoraPair pair, const FileTensor *base, Name name, Error *err) {
    int64_t rank = length_or_one(pair.b, 0);
    int64_t width = base->shape[0];
    int64_t height = base->shape[1];
    int64_t experts = base->shape[2];
    if (str_ends(str_of(name.text), "token_embd.weight")) {
        check_half(pair.a, (int64_t[]){rank, height, 1, 1}, err);
        check_half(pair.b, (int64_t[]){rank, width, 1, 1}, err);
    } else {
        check_half(pair.a, (int64_t[]){width, rank, experts, 1}, err);
        check_half(pair.b, (int64_t[]){rank, height, experts, 1}, err);
    }
    return !failed(err);
}

static bool check_tensor(const ModelFile *adapter, const FileTensor *tensor, const ModelFile *model, Error *err) {
    if (!str_ends(tensor->name, LORA_A_SUFFIX) && !str_ends(tensor->name, LORA_B_SUFFIX))
        return fail(err, DECANT_UNSUPPORTED,
                    "tensor %.*s is no LoRA matrix, and the answers could be wrong without it; use a model that has "
                    "the adapter merged into it",
                    STR_ARGS(tensor->name));
    Name name = adapted_name(tensor);
    LoraPair pair = adapter_pair(adapter, name);
    if (tensor != pair.a && tensor != pair.b)
        return fail(err, DECANT_BAD_INPUT, "tensor %.*s lacks the other of its pair; " DAMAGED, STR_ARGS(tensor->name));
    const FileTensor *base = base_tensor(model, name);
    if (!base)
        return fail(err, DECANT_BAD_INPUT, "it adapts tensor %s, which the model lacks; " OTHER_MODEL, name.text);
    return check_shapes(pair, base, name, err);
}

bool adapter_check(const ModelFile *adapter, const ModelFile *model, Error *err) {
    if (!check_kind(&adapter->meta, err)) return false;
    if (!check_architecture(adapter, model, err)) return false;
    if (!adapter->tensors.count) return fail(err, DECANT_BAD_INPUT, "it has no tensors; " DAMAGED);
    for (const FileTensor *tensor = adapter->tensors.at; tensor < vec_end(&adapter->tensors); tensor++) {
        if (!check_tensor(adapter, tensor, model, err)) return false;
    }
    return true;
}
