#include "base/options.h"
#include "passes/passes.h"
#include "translate/translate.h"

enum { BUILD, FUSE, TRANSLATE };

typedef struct {
    const char *name;
    Pass *pass;            /* NULL for the steps up to TRANSLATE */
    decant_form from_form; /* it runs for this form and the later ones */
} PipelineStep;

static const PipelineStep steps[] = {
    [BUILD] = {.name = "build"},
    [FUSE] = {.name = "fuse"},
    [TRANSLATE] = {.name = "translate"},
    {.name = "caller", .pass = pass_call_back, .from_form = DECANT_FORM_STATELESS},
    /* Before the cache writes are lowered. */
    {.name = "make-stateful", .pass = pass_make_stateful, .from_form = DECANT_FORM_STATEFUL},
    {.name = "adapt-to-genai", .pass = pass_adapt_to_genai, .from_form = DECANT_FORM_GENAI},
    {.name = "pool", .pass = pass_pool, .from_form = DECANT_FORM_GENAI},
    {.name = "lower-set-rows", .pass = pass_lower_set_rows, .from_form = DECANT_FORM_STATELESS},
    /* When the inputs are settled. */
    {.name = "lower-sizes", .pass = pass_lower_sizes, .from_form = DECANT_FORM_STATELESS},
    {.name = "adapt-to-npu", .pass = pass_adapt_to_npu, .from_form = DECANT_FORM_GENAI},
    /* After all that make nodes of OpenVINO's, as a new one has no mark. */
    {.name = "mark-precise", .pass = pass_mark_precise, .from_form = DECANT_FORM_STATELESS},
    {.name = "chain", .pass = pass_chain, .from_form = DECANT_FORM_STATELESS},
};

const char *pipeline_step_name(size_t index) { return index < COUNT(steps) ? steps[index].name : NULL; }

static bool names_step(const char *name, size_t step) {
    return name && (!strcmp(name, "all") || !strcmp(name, steps[step].name));
}

static bool check_dump_after(const char *name, Error *err) {
    if (!name) return true;
    for (size_t step = 0; step < COUNT(steps); step++)
        if (names_step(name, step)) return true;
    return fail(err, DECANT_BAD_ARGUMENT,
                "there is no step '%s' to dump after; decant_list(DECANT_LIST_STEPS) names them", name);
}

static void dump(const Ir *g, const Source *source, const FusionPlan *plan, size_t step,
                 const decant_options *options) {
    if (!options->dump || !names_step(options->dump_after, step) || failed(g->err)) return;
    Text text = {.err = g->err};
    if (step < TRANSLATE)
        source_dump(source, plan->groups, &text);
    else
        ir_dump(g, &text);
    if (!failed(g->err)) options->dump(options->user, steps[step].name, text_str(&text).data);
    free(text.at);
}

/* GenAI's prefix caching, which is on by default, can feed a token twice to a paged state. So a folder pages its
 * recurrent layers only on request. Mamba-2 layers also lose their state without it, so no export pages those. */
static const char *obstacle_in_states(const Source *source, const Target *target) {
    if (!target->is_folder_for_genai || target->options->attention == DECANT_ATTENTION_PAGED) return NULL;
    if (!source_first(source, OP_SSM_CONV) || source_first(source, OP_SSM_SCAN)) return NULL;
    return "GenAI's prefix caching corrupts paged recurrent states; if it will be off, convert with the option "
           "attention set to paged";
}

static Aims aims_for(const Source *source, const Target *target) {
    bool genai = target->form == DECANT_FORM_GENAI;
    return (Aims){.exact = target->options->exact,
                  .makes_masks = genai,
                  .pages_mamba = genai && !target->exported && target->options->attention != DECANT_ATTENTION_SDPA,
                  .obstacle_to_paging = obstacle_in_states(source, target),
                  .whole_zero_points = target->options->zero_point == DECANT_ZERO_POINT_INTEGER,
                  .for_npu = is_for_npu(target),
                  .tasks = target->tasks && target->packed,
                  .is_for_chains = has_chains(target),
                  .guards_cells = target->guards_cells,
                  .is_from_file = target->is_from_file};
}

static Fusion fusion_for(const Target *target) {
    if (!target->packed) return FUSE_NOTHING;
    if (target->options->no_fusion) return FUSE_PRODUCTS;
    if (target->is_paged) return FUSE_EVERYTHING;
    return target->tasks ? FUSE_FUNCTIONS : FUSE_NEIGHBOURS;
}

static void run_pass(Ir *g, const PipelineStep *step, const Target *target) {
    if (target->form < step->from_form) return;
    g->origin = step->name;
    step->pass(g, target);
    free(ir_order(g).at); /* checks that the pass left no loose ends */
    error_wrap(g->err, "%s", step->name);
}

static void run_step(Ir *g, const Source *source, FusionPlan *plan, size_t step, const Target *target) {
    switch (step) {
    case BUILD: break; /* the caller has done that */
    case FUSE: fusion_plan_make(plan, source, &g->sizes, fusion_for(target)); break;
    case TRANSLATE: translate(g, source, plan, aims_for(source, target)); break;
    default: run_pass(g, &steps[step], target); break;
    }
}

Target export_target(const decant_options *options, decant_form default_form) {
    return (Target){.options = options,
                    .form = options->form ? options->form : default_form,
                    .packed = options->weights == DECANT_WEIGHTS_PACKED,
                    .exported = true};
}

/* f16 is what any cache has, unless the option exact makes it f32. */
static bool needs_our_cache(const Options *options, decant_cache_type type) {
    return type != DECANT_CACHE_DEFAULT && (type != DECANT_CACHE_F16 || options->exact);
}

static void check_cache_types(const Options *options, Error *err) {
    bool for_keys = needs_our_cache(options, options->cache_type_k);
    if (!for_keys && !needs_our_cache(options, options->cache_type_v)) return;
    fail(err, DECANT_UNSUPPORTED,
         "only packed attention, which runs on the CPU with packed weights, has a choice of cache; leave the option %s "
         "out",
         for_keys ? "cache_type_k" : "cache_type_v");
}

static void check_target(const decant_graph *graph, const Target *target, Error *err) {
    if (target->options->attention == DECANT_ATTENTION_PACKED && !has_chains(target))
        fail(err, DECANT_UNSUPPORTED,
             "packed attention cannot be exported, and needs packed weights; leave the option attention out");
    if (!target->is_paged) check_cache_types(target->options, err);
    if (target->exported && target->packed && !runs_on_cpu(target->options))
        fail(err, DECANT_UNSUPPORTED,
             "packed weights run only on the CPU; for %s use the option weights set to portable",
             target->options->device);
    if (is_for_npu(target)) check_for_npu(graph, target, err);
}

Ir *pipeline_run(const decant_graph *graph, const Target *target, Error *err) {
    fail_as(err, &graph->err);
    check_target(graph, target, err);
    if (!check_dump_after(target->options->dump_after, err)) return NULL;
    Ir *g = ir_create(&graph->sizes, err);
    if (!g) return NULL;
    FusionPlan plan = {0};
    for (size_t step = 0; step < COUNT(steps) && !failed(err); step++) {
        run_step(g, graph, &plan, step, target);
        dump(g, graph, &plan, step, target->options);
    }
    fusion_plan_free(&plan);
    if (target->tokenizer_keys.length) ir_note(g, "decant_tokenizer", target->tokenizer_keys);
    if (target->form != DECANT_FORM_GENAI) g->not_pageable = NULL;
    g->has_paged_states = target->form == DECANT_FORM_GENAI && !g->not_pageable && source_first(graph, OP_SSM_CONV);
    if (!failed(err)) return g;
    ir_destroy(g);
    return NULL;
}
