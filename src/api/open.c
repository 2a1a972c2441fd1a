/* Opening a model, with any keys that the caller overrides. */
#include "api/model.h"
#include "base/options.h"
#include "gguf/override.h"
#include "prompt/sources.h"
#include "tokenizer/pairs.h"
#include "vision/encoder.h"

/* Does all that reads keys, and keeps no result. The call that needs one will tell of any failure. */
static void read_every_key(const decant_model *model) {
    const Options defaults = DECANT_OPTIONS_INIT;
    decant_graph *graph = arch_build(&model->file, FOR_EXPORT, &defaults, &(ModelFacts){0}, NULL, &(Error){0});
    decant_graph_destroy(graph);
    decant_graph_destroy(encoder_build(&model->file, &(Encoder){0}, NULL, &(Error){0}));
    Tokenizer *tokenizer = tokenizer_create(&model->file.meta, NULL, &(Error){0});
    PairFormat pairs = {0};
    if (tokenizer) pair_format_init(&pairs, tokenizer, &model->file.meta, &(Error){0});
    pair_format_free(&pairs);
    decant_tokenizer_destroy(tokenizer);
    decant_sampling_defaults(model, &(decant_sampling){.size = sizeof(decant_sampling)});
    template_sources(&model->file.meta, &(Error){0});
}

static void notice_unread_key(const decant_model *model, Str key, const Options *options) {
    Error notice = {0};
    Str architecture = meta_string(&model->file.meta, "general.architecture", "", &(Error){0});
    fail(&notice, DECANT_BAD_ARGUMENT,
         "%s: the override of key %.*s changes nothing, as the file has no such key and Decant reads none for this "
         "model; check its spelling, and that a key of the architecture starts with '%.*s.'",
         model->path, STR_ARGS(key), STR_ARGS(architecture));
    options->notice(options->user, notice.message);
}

/* The file cannot tell whether a key that it lacked is spelled and typed rightly. Watching what is read can. */
static void check_added_keys(decant_model *model, size_t first, const Options *options, Error *err) {
    Metadata *meta = &model->file.meta;
    KeyUse *uses = heap_array(meta->entries.count, sizeof *uses, err);
    if (!uses) return;
    meta->uses = uses;
    read_every_key(model);
    meta->uses = NULL;
    for (size_t i = first; i < meta->entries.count; i++)
        if (uses[i].has_wrong_type) refuse_override_type(meta->entries.at[i].key, uses[i].wanted, err);
    if (options->notice && !failed(err)) {
        for (size_t i = first; i < meta->entries.count; i++)
            if (!uses[i].is_read) notice_unread_key(model, meta->entries.at[i].key, options);
    }
    free(uses);
}

static bool read_model(decant_model *model, const Options *options, Error *err) {
    if (!file_open(&model->file, model->path, err)) return false;
    size_t own_keys = model->file.meta.entries.count;
    if (!options->override_kv) return true;
    if (!override_keys(&model->file, options->override_kv, err)) return false;
    if (model->file.meta.entries.count > own_keys) check_added_keys(model, own_keys, options, err);
    return !failed(err);
}

decant_model *decant_model_open_with(const char *path, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    size_t path_size = strlen(path) + 1;
    decant_model *model = heap_array(1, sizeof *model + path_size, err);
    if (!model) return NULL;
    memcpy(model->path, path, path_size);
    if (read_model(model, &settings, err)) return model;
    model_blame(model, err);
    decant_model_close(model);
    return NULL;
}

decant_model *decant_model_open(const char *path, decant_error *error) {
    return decant_model_open_with(path, NULL, error);
}

void decant_model_close(decant_model *model) {
    if (!model) return;
    file_close(&model->file);
    free(model);
}
