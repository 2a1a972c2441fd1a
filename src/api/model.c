/* What the library can list, and what the functions on a model share. */
#include "api/model.h"

#include "arch/adapter_file.h"
#include "arch/arch.h"
#include "base/cores.h"
#include "base/options.h"
#include "passes/pipeline.h"
#include "source/graph.h"
#include "tokenizer/pretokenizers.h"
#include "tokenizer/tokenizer.h"
#include "tokenizer/warnings.h"

const char *decant_version(void) { return DECANT_VERSION; }
int32_t decant_thread_limit(void) { return core_limit(); }

/* The last type is another layout of Q2_0. */
static const char *file_type_name(size_t index) {
    return weight_type_at(index) && weight_type_at(index + 1) ? weight_type_at(index)->name : NULL;
}

const char *decant_list(decant_list_kind kind, size_t index) {
    switch (kind) {
    case DECANT_LIST_ARCHITECTURES: return arch_name(index);
    case DECANT_LIST_OPS: return index < OP_COUNT - OP_FIRST ? source_op_name((SourceOp)(OP_FIRST + index)) : NULL;
    case DECANT_LIST_TYPES: return file_type_name(index);
    case DECANT_LIST_STEPS: return pipeline_step_name(index);
    case DECANT_LIST_CPUS: return isa_name(index);
    case DECANT_LIST_PRETOKENIZERS: return pretokenizer_name(index);
    }
    return NULL;
}

void decant_free(void *memory) { free(memory); }

decant_status model_blame(const decant_model *model, Error *err) {
    if (err->status != DECANT_BAD_ARGUMENT) error_wrap(err, "%s", model->path);
    return err->status;
}

/* All zero for a model that does not run. */
static ModelFacts default_facts(const decant_model *model) {
    const Options defaults = DECANT_OPTIONS_INIT;
    ModelFacts facts = {0};
    decant_graph *graph = arch_build(&model->file, FOR_EXPORT, &defaults, &facts, NULL, &(Error){0});
    if (!graph) return (ModelFacts){0};
    decant_graph_destroy(graph);
    return facts;
}

bool decant_model_embeds(const decant_model *model) {
    ModelFacts facts = default_facts(model);
    return facts.pooling != DECANT_POOLING_DEFAULT && !facts.reranks;
}

bool decant_model_reranks(const decant_model *model) { return default_facts(model).reranks; }

bool model_check_length(const ModelFacts *facts, size_t past, size_t count, Error *err) {
    if (count <= (size_t)facts->context_length - past) return true;
    return fail(err, DECANT_BAD_INPUT, "%zu tokens do not fit a context of %d; shorten the input%s", past + count,
                facts->context_length, facts->context_is_fixed ? "" : ", or raise the option context_length");
}

bool model_check_tokens(const ModelFacts *facts, size_t past, const int32_t *tokens, size_t count, Error *err) {
    if (!model_check_length(facts, past, count, err)) return false;
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || tokens[i] >= facts->vocabulary_size)
            return fail(err, DECANT_BAD_INPUT, "token %d is outside the vocabulary, which has ids from 0 to %d",
                        tokens[i], facts->vocabulary_size - 1);
    return !failed(err);
}

decant_tokenizer *decant_tokenizer_create(const decant_model *model, const decant_options *options,
                                          decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    decant_tokenizer *tokenizer = NULL;
    if (check_is_no_adapter(&model->file.meta, err))
        tokenizer = tokenizer_create(&model->file.meta, settings.pretokenizer, err);
    if (tokenizer) warn_of_tokenizer(tokenizer, &model->file.meta, &settings);
    model_blame(model, err);
    return tokenizer;
}
