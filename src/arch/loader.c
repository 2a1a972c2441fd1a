#include "arch/loader.h"

#include <inttypes.h>
#include <stdio.h>

const char *arch_key(Loader *loader, const char *suffix) {
    snprintf(loader->key, sizeof loader->key, "%s.%s", loader->arch->name, suffix);
    return loader->key;
}

const char *required_key(Loader *loader, const char *suffix) {
    meta_require(loader->meta, arch_key(loader, suffix), &loader->err);
    return loader->key;
}

Name name_of(const char *format, ...) {
    Name name;
    va_list args;
    va_start(args, format);
    vsnprintf(name.text, sizeof name.text, format, args);
    va_end(args);
    return name;
}

PRINTF_LIKE(3) static bool report(Loader *loader, decant_status status, const char *format, ...) {
    if (failed(&loader->err)) return false; /* the shapes asked for are then guesses */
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
    return report(
        loader, DECANT_UNSUPPORTED,
        "tensor %.*s has weight type %s, which is not supported; get a file in the types of `decant list types`",
        STR_ARGS(tensor->name), type.text);
}

static Name shape_name(const int64_t shape[4]) {
    if (shape[2] != 1 || shape[3] != 1)
        return name_of("[%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "]", shape[0], shape[1], shape[2], shape[3]);
    return shape[1] == 1 ? name_of("[%" PRId64 "]", shape[0])
                         : name_of("[%" PRId64 ", %" PRId64 "]", shape[0], shape[1]);
}

static bool check_tensor(Loader *loader, const char *name, const FileTensor *tensor, const int64_t shape[4]) {
    if (!tensor)
        return report(loader, DECANT_BAD_INPUT, "tensor %s is missing; download or make the GGUF file again", name);
    loader->used[tensor - loader->file->tensors.at] = true;
    if (memcmp(tensor->shape, shape, sizeof tensor->shape) != 0)
        return report(loader, DECANT_BAD_INPUT,
                      "tensor %s has shape %s, but the model's keys call for %s; download or make the GGUF file again",
                      name, shape_name(tensor->shape).text, shape_name(shape).text);
    return check_type(loader, tensor);
}

decant_value load_tensor(Loader *loader, Name name, int64_t width, int64_t height) {
    const int64_t shape[4] = {width, height, 1, 1};
    const FileTensor *tensor = file_tensor(loader->file, name.text);
    if (check_tensor(loader, name.text, tensor, shape))
        return decant_graph_weight(loader->graph, name.text, (decant_type)tensor->type->id, shape, tensor->data);
    return decant_graph_weight(loader->graph, name.text, DECANT_TYPE_F32, shape,
                               "never read: the graph is thrown away");
}

decant_value load_optional(Loader *loader, Name name, int64_t width, int64_t height) {
    return file_tensor(loader->file, name.text) ? load_tensor(loader, name, width, height) : (decant_value){0};
}

void refuse_unused_tensors(Loader *loader) {
    for (size_t i = 0; i < loader->file->tensors.count; i++)
        if (!loader->used[i])
            report(loader, DECANT_UNSUPPORTED,
                   "tensor %.*s is not part of the %s architecture as Decant builds it, and the answers could be wrong "
                   "without it",
                   STR_ARGS(loader->file->tensors.at[i].name), loader->arch->name);
}
