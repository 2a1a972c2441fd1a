/* Finding a file's architecture, and running the builder on it. */
#include "arch/adapter_file.h"
#include "arch/builder.h"

const char *arch_name(size_t index) { return arch_at(index) ? arch_at(index)->name : NULL; }

/* GGUF files that go with a model. */
static void refuse_companions(const Metadata *meta, Error *err) {
    Str type = meta_string(meta, "general.type", "model", err);
    check_is_no_adapter(meta, err);
    if (str_is(type, "mmproj") || str_is(meta_string(meta, "general.architecture", "", err), "clip"))
        fail(err, DECANT_UNSUPPORTED,
             "this is a vision projector (mmproj), and no language model; name the model's own file, and this one as "
             "its projector");
    if (str_is(type, "imatrix"))
        fail(err, DECANT_UNSUPPORTED,
             "this is an importance matrix for quantizing, and no model; name the model's own file");
}

static const Arch *find_arch(const Metadata *meta, Error *err) {
    refuse_companions(meta, err);
    meta_require(meta, "general.architecture", err);
    Str name = meta_string(meta, "general.architecture", "", err);
    for (size_t i = 0; arch_at(i) && !failed(err); i++)
        if (str_is(name, arch_at(i)->name)) return arch_at(i);
    fail(err, DECANT_UNSUPPORTED,
         "architecture '%.*s' is not supported; decant_list(DECANT_LIST_ARCHITECTURES) names those that are",
         STR_ARGS(name));
    return NULL;
}

static void build(Loader *loader, Purpose purpose, ModelFacts *facts) {
    if (purpose != FOR_MTP && arch_is_mtp_file(loader->file))
        fail(&loader->err, DECANT_UNSUPPORTED,
             "this is only the MTP layer of a model; name the model's own file, and this one with the option "
             "draft_model");
    if (!loader_start(loader, purpose)) return;
    build_model(loader, purpose, facts);
    if (failed(&loader->err)) return;
    if (!failed(&loader->first_tensor)) decant_graph_status(loader->graph, &loader->err);
    if (!failed(&loader->err)) refuse_unused_tensors(loader);
}

decant_graph *arch_build(const ModelFile *file, Purpose purpose, const decant_options *options, ModelFacts *facts,
                         const ProblemSink *sink, Error *err) {
    Loader loader = {.file = file, .meta = &file->meta, .options = options, .sink = sink};
    loader.graph = decant_graph_create(&loader.err);
    loader.arch = find_arch(loader.meta, &loader.err);
    fail_as(&loader.err, &file->unsupported);
    if (!failed(&loader.err)) build(&loader, purpose, facts);
    return loader_finish(&loader, err);
}
