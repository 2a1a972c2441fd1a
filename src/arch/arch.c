/* The table of architectures. */
#include "arch/decoder.h"

static const Arch archs[] = {
    {.name = "llama", .rope_mode = DECANT_ROPE_NORMAL},
};

const char *arch_name(size_t index) { return index < COUNT(archs) ? archs[index].name : NULL; }

static const Arch *find_arch(const Metadata *meta, Error *err) {
    if (meta_integer(meta, "split.count", (Range){0, INT32_MAX}, 1, err) > 1)
        fail(err, DECANT_UNSUPPORTED,
             "this is one shard of a split model, which is not supported; join them with `llama-gguf-split --merge`");
    meta_require(meta, "general.architecture", err);
    Str name = meta_string(meta, "general.architecture", "", err);
    for (size_t i = 0; i < COUNT(archs) && !failed(err); i++)
        if (str_is(name, archs[i].name)) return &archs[i];
    fail(err, DECANT_UNSUPPORTED,
         "architecture '%.*s' is not supported; `decant list architectures` names those that are", STR_ARGS(name));
    return NULL;
}

decant_graph *arch_build(const ModelFile *file, const decant_options *options, ModelFacts *facts,
                         const ProblemSink *sink, Error *err) {
    Loader loader = {.file = file, .meta = &file->meta, .sink = sink};
    loader.graph = decant_graph_create(&loader.err);
    loader.used = heap_array(file->tensors.count, sizeof *loader.used, &loader.err);
    loader.arch = find_arch(loader.meta, &loader.err);
    if (!failed(&loader.err)) build_decoder(&loader, options, facts);
    if (!failed(&loader.err) && decant_graph_status(loader.graph, &loader.err) == DECANT_OK)
        refuse_unused_tensors(&loader);
    free(loader.used);

    if (sink && failed(&loader.err)) sink->add(sink->user, &loader.err);
    fail_as(err, &loader.first_tensor);
    fail_as(err, &loader.err);
    if (!failed(err)) return loader.graph;
    decant_graph_destroy(loader.graph);
    return NULL;
}
