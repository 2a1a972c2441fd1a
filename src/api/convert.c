/* Exporting a model or a graph. */
#include "api/model.h"
#include "api/warnings.h"
#include "base/options.h"
#include "bundle/bundle.h"
#include "bundle/layer_names.h"
#include "bundle/settings.h"
#include "decant_images.h"
#include "passes/pipeline.h"
#include "serialize/export.h"

static bool export_alone(const Ir *ir, const char *folder, const Options *options) {
    ExportFile file = model_file(ir);
    return export_files(&file, 1, folder, options, ir->err);
}

static void tell_of_paging(Ir *ir, const Options *options) {
    if (!ir_find(ir, &ir->roots, "logits").node) return;
    if (ir->not_pageable) notify(options, "this model runs under SDPA only: %s", ir->not_pageable);
    if (ir->has_paged_states)
        notify(options, "GenAI's prefix caching corrupts this model's paged states, and is on by default; give "
                        "its pipeline a scheduler_config without it");
}

decant_status decant_graph_convert(const decant_graph *graph, const char *folder, const decant_options *options,
                                   decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return err->status;
    Target target = export_target(&settings, DECANT_FORM_STATELESS);
    Ir *ir = pipeline_run(graph, &target, err);
    if (!ir) return err->status;
    if (export_alone(ir, folder, &settings)) tell_of_paging(ir, &settings);
    ir_destroy(ir);
    return err->status;
}

typedef enum { COPY_WEIGHTS, LINK_WEIGHTS } WeightHome;

/* `vlm` is NULL for a model alone. */
static void convert(const ModelFile *file, decant_graph *graph, const ModelFacts *facts, const Vlm *vlm,
                    const char *folder, const Options *options, WeightHome home, Error *err) {
    Target target = export_target(options, DECANT_FORM_GENAI);
    target.is_from_file = true;
    target.is_folder_for_genai = target.form == DECANT_FORM_GENAI && !facts->embedding_size;
    target.architecture = facts->architecture;
    target.pooling = facts->pooling;
    target.reranks = facts->reranks;
    if (vlm)
        target.vlm = vlm->family->positions;
    else if (target.is_folder_for_genai && !target.packed)
        name_layers_for_adapters(graph, facts->architecture, err);
    Text keys = {.err = err};
    if (home == COPY_WEIGHTS) write_tokenizer_keys(&file->meta, options->pretokenizer, &keys);
    target.tokenizer_keys = text_str(&keys);
    Ir *ir = pipeline_run(graph, &target, err);
    if (ir) {
        if (home == LINK_WEIGHTS) {
            ir->linked_files = file->shards.at;
            ir->linked_file_count = file->shards.count;
        }
        if (target.form == DECANT_FORM_GENAI)
            bundle_export(ir, vlm ? &vlm->keys : &file->meta, facts, vlm, folder, options);
        else
            export_alone(ir, folder, options);
    }
    if (!failed(err) && home == COPY_WEIGHTS && !facts->reranks) tell_of_paging(ir, options);
    if (!failed(err)) warn_of_options(facts, options);
    ir_destroy(ir);
    free(keys.at);
}

static bool import_options(Options *settings, const decant_options *options, WeightHome home, Error *err) {
    if (!options_import(settings, options, err)) return false;
    if (home == LINK_WEIGHTS && !settings->weights) settings->weights = DECANT_WEIGHTS_PACKED;
    return true;
}

static decant_status write_folder(const decant_model *model, const char *folder, const decant_options *options,
                                  WeightHome home, Error *err) {
    Options settings;
    if (!import_options(&settings, options, home, err)) return model_blame(model, err);
    ModelFacts facts;
    decant_graph *graph = arch_build(&model->file, FOR_EXPORT, &settings, &facts, NULL, err);
    if (graph) convert(&model->file, graph, &facts, NULL, folder, &settings, home, err);
    decant_graph_destroy(graph);
    return model_blame(model, err);
}

decant_status decant_model_convert(const decant_model *model, const char *folder, const decant_options *options,
                                   decant_error *error) {
    return write_folder(model, folder, options, COPY_WEIGHTS, ERROR_BEGIN(error));
}

decant_status decant_model_link(const decant_model *model, const char *folder, const decant_options *options,
                                decant_error *error) {
    return write_folder(model, folder, options, LINK_WEIGHTS, ERROR_BEGIN(error));
}

/* ---- With a projector ---- */

static bool check_vlm_options(const Options *options, Error *err) {
    if (options->form && options->form != DECANT_FORM_GENAI)
        return fail(err, DECANT_BAD_ARGUMENT,
                    "an export with a projector has only GenAI's form; leave the option form out");
    if (options->pooling)
        return fail(err, DECANT_BAD_ARGUMENT, "an export with a projector makes text; leave the option pooling out");
    if (options->keep_caches)
        return fail(err, DECANT_BAD_ARGUMENT, "GenAI's VLMPipeline feeds no caches; leave the option keep_caches out");
    if (names_an_npu(options))
        return fail(err, DECANT_UNSUPPORTED, "an export for the NPU takes no images; convert the model for text alone");
    return true;
}

static decant_status write_vlm_folder(const decant_model *model, const decant_model *mmproj, const char *folder,
                                      const decant_options *options, WeightHome home, Error *err) {
    Options settings;
    if (!import_options(&settings, options, home, err) || !check_vlm_options(&settings, err))
        return model_blame(model, err);
    const decant_model *source = mmproj ? mmproj : model;
    ModelFile bundled = {0};
    Vlm vlm = {.model = &model->file,
               .projector = model_encoder_file(model, mmproj, &bundled, err),
               .projector_home = &source->file,
               .options = &settings,
               .links_weights = home == LINK_WEIGHTS,
               .err = err};
    if (vlm.projector && vlm_add_vision(&vlm)) {
        decant_graph *decoder = vlm_add_language(&vlm);
        if (decoder) convert(&model->file, decoder, &vlm.facts, &vlm, folder, &settings, home, err);
        model_blame(model, err);
    } else {
        model_blame(source, err);
    }
    vlm_free(&vlm);
    file_close(&bundled);
    return err->status;
}

decant_status decant_model_convert_vlm(const decant_model *model, const decant_model *mmproj, const char *folder,
                                       const decant_options *options, decant_error *error) {
    return write_vlm_folder(model, mmproj, folder, options, COPY_WEIGHTS, ERROR_BEGIN(error));
}

decant_status decant_model_link_vlm(const decant_model *model, const decant_model *mmproj, const char *folder,
                                    const decant_options *options, decant_error *error) {
    return write_vlm_folder(model, mmproj, folder, options, LINK_WEIGHTS, ERROR_BEGIN(error));
}
