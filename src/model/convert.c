/* Exporting a model or a graph. */
#include "base/options.h"
#include "bundle/bundle.h"
#include "bundle/settings.h"
#include "model/model.h"
#include "model/warnings.h"
#include "passes/pipeline.h"
#include "serialize/export.h"

static bool export_alone(const Ir *ir, const char *folder, const Options *options) {
    ExportFile file = model_file(ir);
    return export_files(&file, 1, folder, options, ir->err);
}

static void tell_of_paging(Ir *ir, const Options *options) {
    if (ir->not_pageable && ir_find(ir, &ir->roots, "logits").node && options->notice)
        options->notice(options->user,
                        arena_format(&ir->arena, ir->err, "this model runs under SDPA only: %s", ir->not_pageable));
}

decant_status decant_graph_convert(const decant_graph *graph, const char *folder, const decant_options *options,
                                   decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return err->status;
    Target target = export_target(&settings, DECANT_FORM_STATELESS);
    Ir *ir = pipeline_run(graph, &target, err);
    if (ir && export_alone(ir, folder, &settings)) tell_of_paging(ir, &settings);
    ir_destroy(ir);
    return err->status;
}

static void convert(const Metadata *meta, const decant_graph *graph, const ModelFacts *facts, const char *folder,
                    const Options *options, Error *err) {
    Target target = export_target(options, DECANT_FORM_GENAI);
    target.is_from_file = true;
    target.pooling = facts->pooling;
    Text keys = {.err = err};
    write_tokenizer_keys(meta, options->pretokenizer, &keys);
    target.tokenizer_keys = text_str(&keys);
    Ir *ir = pipeline_run(graph, &target, err);
    if (ir && (target.form == DECANT_FORM_GENAI ? bundle_export(ir, meta, facts, folder, options)
                                                : export_alone(ir, folder, options)))
        tell_of_paging(ir, options);
    if (!failed(err)) warn_of_options(facts, options);
    ir_destroy(ir);
    free(keys.at);
}

decant_status decant_model_convert(const decant_model *model, const char *folder, const decant_options *options,
                                   decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    ModelFacts facts;
    decant_graph *graph = options_import(&settings, options, err)
                              ? arch_build(&model->file, FOR_EXPORT, &settings, &facts, NULL, err)
                              : NULL;
    if (graph) convert(&model->file.meta, graph, &facts, folder, &settings, err);
    decant_graph_destroy(graph);
    return model_blame(model, err);
}
