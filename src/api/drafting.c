#include "api/drafting.h"

#include <stdio.h>

#include "ops/attention/attention.h"

_Static_assert((int)EXACT_STEP_TOKENS <= FEW_TOKENS && (int)EXACT_STEP_TOKENS <= MOST_INVARIANT_TOKENS,
               "a draft must not take a step to kernels that round in another way");

enum {
    MOST_SNAPSHOTS = 7, /* by default, since each drafted token takes a copy of all recurrent states */
    MOST_PADDING = 512  /* sizes of one family pad the same vocabulary to different lengths */
};

/* ---- What a token costs ---- */

static const double fixed_cost = 0.05; /* of a drafter's step, whatever its weights */

/* What a step with one token reads. */
typedef struct {
    double bytes;
    double expert_bytes; /* of those, which another token mostly cannot share */
    double head_bytes;
} StepWeights;

static StepWeights step_weights(const Instance *instance) {
    const ModelFile *file = &instance->model->file;
    char key[128];
    snprintf(key, sizeof key, "%s.expert_used_count", instance->facts.architecture);
    double used_experts = (double)meta_integer(&file->meta, key, (Range){1, INT32_MAX}, 1, &(Error){0});
    bool is_tied = !file_tensor(file, "output.weight");

    StepWeights weights = {.bytes = 1};
    for (const FileTensor *tensor = file->tensors.at; tensor < vec_end(&file->tensors); tensor++) {
        bool is_head = str_is(tensor->name, is_tied ? "token_embd.weight" : "output.weight");
        bool is_table = !is_head && str_holds(tensor->name, str_of("token_embd"));
        if (tensor->is_bundled || is_table || str_holds(tensor->name, str_of(".nextn."))) continue;
        double bytes = (double)tensor->bytes;
        if (is_head) weights.head_bytes = bytes;
        if (str_holds(tensor->name, str_of("_exps"))) {
            double share_used = MIN(used_experts / (double)MAX(tensor->shape[2], 1), 1.0);
            bytes *= share_used;
            weights.expert_bytes += bytes * (1 - share_used);
        }
        weights.bytes += bytes;
    }
    return weights;
}

/* Memory is as fast for any kernels, so with narrower ones, or in f32, more of a step is arithmetic. */
static double arithmetic_cost(const Instance *instance, const Options *options) {
    bool has_wide_kernels = !strcmp(instance->backend.compiled.serialized.kernels.name, "avx512");
    return has_wide_kernels && !options->exact ? 0.15 : 0.3;
}

/* A further token needs its arithmetic, experts of its own, and a snapshot of the recurrent states. */
static float further_token_cost(const Instance *instance, const Options *options) {
    static const double new_experts = 0.6; /* neighbouring tokens choose alike */
    static const double most = 0.6;        /* as a draft also saves a step's fixed costs */
    StepWeights weights = step_weights(instance);
    double arithmetic = arithmetic_cost(instance, options);
    double own_bytes = new_experts * weights.expert_bytes + 2 * (double)instance->backend.layout.states.entry_bytes;
    return (float)MIN(arithmetic + (1 - arithmetic) * own_bytes / weights.bytes, most);
}

/* ---- The draft model ---- */

static bool check_vocabulary(const decant_model *model, const decant_model *draft, Error *err) {
    static const char key[] = "tokenizer.ggml.tokens";
    static const char way_out[] = "choose a draft model of the same family";
    const MetaEntry *ours = meta_array(&model->file.meta, key, META_STRING, &(Error){0});
    const MetaEntry *theirs = meta_array(&draft->file.meta, key, META_STRING, &(Error){0});
    if (!ours || !theirs)
        return fail(err, DECANT_BAD_INPUT, "it and the draft model %s both need the key %s; %s", draft->path, key,
                    way_out);
    size_t shared = MIN(ours->count, theirs->count);
    if (MAX(ours->count, theirs->count) - shared > MOST_PADDING)
        return fail(err, DECANT_BAD_INPUT, "its vocabulary has %zu tokens, but that of the draft model %s has %zu; %s",
                    ours->count, draft->path, theirs->count, way_out);

    Reader our_items = meta_items(ours, err);
    Reader their_items = meta_items(theirs, err);
    for (size_t i = 0; i < shared; i++) {
        Str our_token = meta_next(ours, &our_items).string;
        Str their_token = meta_next(theirs, &their_items).string;
        if (str_equal(our_token, their_token)) continue;
        return fail(err, DECANT_BAD_INPUT, "its token %zu is '%.*s', but that of the draft model %s is '%.*s'; %s", i,
                    STR_ARGS(our_token), draft->path, STR_ARGS(their_token), way_out);
    }
    return true;
}

/* It runs as the target does, but what the options say of the target's file is not for it. */
static Options options_of_draft_model(const Options *options) {
    return (Options){.size = sizeof *options,
                     .weights = options->weights,
                     .context_length = options->context_length,
                     .exact = options->exact,
                     .no_fusion = options->no_fusion,
                     .zero_point = options->zero_point,
                     .threads = options->threads,
                     .device = options->device,
                     .cpu = options->cpu,
                     .parallel = options->parallel,
                     .cache_limit = options->cache_limit};
}

static Drafter *create_model_drafter(Drafting *drafting, Instance *target, const Options *options, Error *err) {
    Instance *instance = &drafting->draft_model;
    Options own = options_of_draft_model(options);
    instance_init(instance, options->draft_model, FOR_LOGITS, &own, err);
    if (instance->backend.layout.is_opaque)
        fail(err, DECANT_UNSUPPORTED, "it would run under SDPA, which cannot rewind; use packed weights");
    if (failed(err)) {
        error_wrap(err, "the draft model %s", options->draft_model->path);
        return NULL;
    }
    double cost = fixed_cost + step_weights(instance).bytes / step_weights(target).bytes;
    return model_drafter_create(&instance->runtime, &target->runtime, (float)cost, err);
}

/* ---- The MTP layer ---- */

const decant_model *drafting_mtp_model(const decant_model *model, const Options *options) {
    return options->draft_model ? options->draft_model : model;
}

/* A guess reads one layer and the head. */
static float mtp_token_cost(const Instance *target) {
    StepWeights weights = step_weights(target);
    double layer_bytes = (weights.bytes - weights.head_bytes) / target->facts.stored_layers;
    return (float)(fixed_cost + (layer_bytes + weights.head_bytes) / weights.bytes);
}

/* A file of its own could be any model's. */
static bool check_mtp_layer(const Instance *layer, const Instance *target, Error *err) {
    const ModelFacts *ours = &target->facts;
    const ModelFacts *theirs = &layer->facts;
    if (!strcmp(ours->architecture, theirs->architecture) && ours->width == theirs->width) return true;
    return fail(err, DECANT_BAD_INPUT,
                "it is for a %s model of width %d, but this is a %s model of width %d; choose the one that was made "
                "with this model",
                theirs->architecture, theirs->width, ours->architecture, ours->width);
}

/* The layer is a part of the target, so it takes the same options, about which the target has warned. */
static Drafter *create_mtp_drafter(Drafting *drafting, Instance *target, const Options *options, Error *err) {
    Instance *instance = &drafting->draft_model;
    Options own = *options;
    own.notice = NULL;
    own.profile = false;
    const decant_model *model = drafting_mtp_model(target->model, options);
    instance_init(instance, model, FOR_MTP, &own, err);
    if (!failed(err)) check_mtp_layer(instance, target, err);
    if (!failed(err)) return mtp_drafter_create(&instance->runtime, &target->runtime, mtp_token_cost(target), err);
    if (options->draft_model)
        error_wrap(err, "the MTP layer in %s", model->path);
    else
        error_wrap(err, "its MTP layer, which only the option spec_type set to mtp needs");
    return NULL;
}

/* ---- Choosing ---- */

static Drafter *create_ngram_drafter(Drafting *drafting, Instance *target, const Options *options, Error *err) {
    return ngram_drafter_create(err);
}

static const struct {
    const char *name;
    Drafter *(*create)(Drafting *drafting, Instance *target, const Options *options, Error *err);
} drafters[] = {
    [DECANT_SPEC_NGRAM] = {.name = "ngram", .create = create_ngram_drafter},
    [DECANT_SPEC_DRAFT] = {.name = "draft", .create = create_model_drafter},
    [DECANT_SPEC_MTP] = {.name = "mtp", .create = create_mtp_drafter},
};

/* Only our own ops promise a token the same logits in any short step. */
static decant_spec_type choose_type(const Options *options) {
    if (options->spec_type) return options->spec_type;
    if (options->draft_model)
        return arch_is_mtp_file(&options->draft_model->file) ? DECANT_SPEC_MTP : DECANT_SPEC_DRAFT;
    return takes_our_attention(options) ? DECANT_SPEC_NGRAM : DECANT_SPEC_NONE;
}

static size_t most_tokens(size_t state_bytes, const Options *options) {
    if (options->spec_draft_n_max) return MIN((size_t)options->spec_draft_n_max, MOST_DRAFTED);
    return state_bytes ? MOST_SNAPSHOTS : MOST_DRAFTED;
}

bool drafting_check(const decant_model *model, const Options *options, Error *err) {
    decant_spec_type type = choose_type(options);
    if (type == DECANT_SPEC_DRAFT && !options->draft_model)
        return fail(err, DECANT_BAD_ARGUMENT, "the option spec_type set to draft needs the option draft_model");
    if (type == DECANT_SPEC_MTP && !takes_our_attention(options))
        return fail(err, DECANT_UNSUPPORTED,
                    "an MTP layer needs packed attention; run on the CPU with packed weights, and leave the option "
                    "attention out");
    if (!options->draft_model || type == DECANT_SPEC_NONE) return true;
    if (type == DECANT_SPEC_NGRAM)
        return fail(err, DECANT_BAD_ARGUMENT,
                    "the option spec_type set to %s has no use for the option draft_model; give only one of them",
                    drafters[type].name);
    return check_vocabulary(model, options->draft_model, err);
}

Purpose drafting_purpose(const Options *options) {
    return choose_type(options) == DECANT_SPEC_MTP ? FOR_HIDDEN_STATES : FOR_LOGITS;
}

bool drafting_init(Drafting *drafting, Instance *target, const Options *options, Error *err) {
    const CacheLayout *layout = &target->backend.layout;
    decant_spec_type type = choose_type(options);
    if (type == DECANT_SPEC_NONE) return true;
    if (!cache_layout_can_undo(layout))
        return fail(err, DECANT_UNSUPPORTED,
                    "the option spec_type set to %s must take tokens back, which on this model only packed attention "
                    "can; run on the CPU with packed weights, and leave the option attention out",
                    drafters[type].name);
    drafting->speculation = (Speculation){.drafter = drafters[type].create(drafting, target, options, err),
                                          .most_tokens = most_tokens(layout->states.entry_bytes, options),
                                          .token_cost = further_token_cost(target, options)};
    return !failed(err);
}

void drafting_free(Drafting *drafting) {
    Drafter *drafter = drafting->speculation.drafter;
    if (drafter) drafter->class->destroy(drafter);
    instance_free(&drafting->draft_model);
}

/* A row of logits is in the model's output, and in the scheduler's copy. */
size_t drafting_bytes(size_t vocabulary_size, size_t state_bytes, const Options *options) {
    if (choose_type(options) == DECANT_SPEC_NONE) return 0;
    return most_tokens(state_bytes, options) * (state_bytes + 2 * vocabulary_size * sizeof(float));
}
