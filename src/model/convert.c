/* Exporting a model or a graph. */
#include "arch/arch.h"
#include "base/options.h"
#include "model/model.h"
#include "passes/pipeline.h"
#include "serialize/export.h"

static void convert(const decant_graph *graph, const char *folder, const Options *options, decant_form default_form,
                    Error *err) {
    Target target = export_target(options, default_form);
    Ir *ir = pipeline_run(graph, &target, err);
    if (ir && export_ir(ir, folder, options) && ir->not_pageable && ir_find(ir, &ir->roots, "logits").node &&
        options->notice)
        options->notice(options->user,
                        arena_format(&ir->arena, err, "this model runs under SDPA only: %s", ir->not_pageable));
    ir_destroy(ir);
}

decant_status decant_graph_convert(const decant_graph *graph, const char *folder, const decant_options *options,
                                   decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (options_import(&settings, options, err)) convert(graph, folder, &settings, DECANT_FORM_STATELESS, err);
    return err->status;
}

decant_status decant_model_convert(const decant_model *model, const char *folder, const decant_options *options,
                                   decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    ModelFacts facts;
    decant_graph *graph = options_import(&settings, options, err)
                              ? arch_build(&model->file, FOR_EXPORT, &settings, &facts, NULL, err)
                              : NULL;
    if (graph) convert(graph, folder, &settings, DECANT_FORM_GENAI, err);
    decant_graph_destroy(graph);
    return model_blame(model, err);
}
