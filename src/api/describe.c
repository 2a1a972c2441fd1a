/* A model as JSON. docs/command.md lists the fields. */
#include <math.h>

#include "api/drafting.h"
#include "api/model.h"
#include "api/warnings.h"
#include "arch/arch.h"
#include "base/json.h"
#include "base/options.h"
#include "gguf/ollama_vision.h"
#include "runtime/footprint.h"
#include "tokenizer/pairs.h"
#include "tokenizer/warnings.h"
#include "vision/encoder.h"

enum { SHOWN_ITEMS = 8, MOST_PROBLEMS = 100, SHOWN_BYTES = 64, ROOM_FOR_STRINGS = 8 << 20 };

/* Escaping makes a string up to six times as long, so one that is past the `room` left shows only its start. */
static json_t *value_json(Str string, size_t *room, Error *err) {
    if (string.length > MAX(*room, SHOWN_BYTES))
        return json_pack("{ss sI so}", "type", "byte", "count", (json_int_t)string.length, "first",
                         text_json((Str){string.data, SHOWN_BYTES}, err));
    *room -= MIN(string.length, *room);
    return text_json(string, err);
}

static json_t *item_json(const MetaEntry *entry, Reader *items, size_t *room) {
    MetaItem item = meta_next(entry, items);
    switch (entry->type->kind) {
    case META_INTEGER: return json_integer(item.integer);
    case META_REAL: return isfinite(item.real) ? json_real(item.real) : json_null();
    case META_BOOL: return json_boolean(item.integer);
    default: return value_json(item.string, room, items->err);
    }
}

static json_t *entry_json(const MetaEntry *entry, size_t *room, Error *err) {
    Reader items = meta_items(entry, err);
    if (!entry->is_array) return item_json(entry, &items, room);
    json_t *first = json_array();
    for (size_t i = 0; i < MIN(entry->count, SHOWN_ITEMS); i++)
        check_json(json_array_append_new(first, item_json(entry, &items, room)), err);
    return json_pack("{ss sI so}", "type", entry->type->name, "count", (json_int_t)entry->count, "first", first);
}

static json_t *metadata_json(const Metadata *meta, Error *err) {
    json_t *object = json_object();
    size_t room = ROOM_FOR_STRINGS;
    for (size_t i = 0; i < meta->entries.count && !failed(err); i++) {
        json_t *key = text_json(meta->entries.at[i].key, err);
        check_json(json_object_set_new(object, json_string_value(key), entry_json(&meta->entries.at[i], &room, err)),
                   err);
        json_decref(key);
    }
    return object;
}

static json_t *tensors_json(const ModelFile *file, Error *err) {
    json_t *array = json_array();
    for (size_t i = 0; i < file->tensors.count && !failed(err); i++) {
        const FileTensor *tensor = &file->tensors.at[i];
        json_t *shape = json_array();
        for (size_t axis = 0; axis < tensor->rank; axis++)
            check_json(json_array_append_new(shape, json_integer(tensor->shape[axis])), err);
        json_t *type = tensor->type ? json_string(tensor->type->name) : json_sprintf("%u", tensor->type_number);
        check_json(json_array_append_new(array, json_pack("{so so so sI}", "name", text_json(tensor->name, err), "type",
                                                          type, "shape", shape, "bytes", (json_int_t)tensor->bytes)),
                   err);
    }
    return array;
}

/* ---- Problems and warnings ---- */

typedef struct {
    json_t *problems, *warnings;
    const char *part; /* the one that is being tried */
    Error *err;
} Findings;

static void add_problem(void *user, const Error *problem) {
    Findings *found = user;
    if (problem->status == DECANT_NO_MEMORY) fail_as(found->err, problem);
    if (!failed(problem) || json_array_size(found->problems) == MOST_PROBLEMS) return;
    json_t *json = json_pack("{ss ss so}", "kind", problem->status == DECANT_UNSUPPORTED ? "unsupported" : "invalid",
                             "part", found->part, "message", text_json(str_of(problem->message), found->err));
    check_json(json_array_append_new(found->problems, json), found->err);
}

static void add_warning(void *user, const char *text) {
    Findings *found = user;
    check_json(json_array_append_new(found->warnings, text_json(str_of(text), found->err)), found->err);
}

/* The description has the path already. */
static Error without_path(const decant_model *model, const Error *problem) {
    Error bare = *problem;
    if (!str_starts(str_of(problem->message), model->path)) return bare;
    const char *rest = problem->message + strlen(model->path);
    if (str_starts(str_of(rest), ": ")) fail(error_clear(&bare), problem->status, "%s", rest + strlen(": "));
    return bare;
}

static void try_template(const decant_model *model, const Tokenizer *tokenizer, Findings *found) {
    const char *conversation = "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}]}";
    Error problem = {0};
    size_t count;
    decant_template *chat_template = decant_template_create(model, NULL, &problem);
    if (chat_template) decant_free(decant_template_encode(chat_template, tokenizer, conversation, &count, &problem));
    decant_template_destroy(chat_template);
    problem = without_path(model, &problem);
    found->part = "template";
    add_problem(found, &problem);
}

static void try_pairs(const decant_model *model, const Tokenizer *tokenizer, Findings *found) {
    Error problem = {0};
    PairFormat format;
    pair_format_init(&format, tokenizer, &model->file.meta, &problem);
    pair_format_free(&format);
    add_problem(found, &problem);
}

static void try_text(const decant_model *model, const Options *options, const ModelFacts *facts, Findings *found) {
    Error problem = {0};
    Tokenizer *tokenizer = tokenizer_create(&model->file.meta, options->pretokenizer, &problem);
    found->part = "tokenizer";
    add_problem(found, &problem);
    if (!tokenizer) return;
    warn_of_tokenizer(tokenizer, &model->file.meta, options);
    if (facts->reranks) try_pairs(model, tokenizer, found);
    if (facts->vocabulary_size && !facts->pooling) try_template(model, tokenizer, found);
    decant_tokenizer_destroy(tokenizer);
}

typedef struct {
    int32_t context_length; /* 0 for a model that does not run */
    Footprint footprint;
    size_t draft_bytes;
} MemoryNeeds;

static MemoryNeeds try_cache(decant_graph *graph, const ModelFacts *facts, const Options *options, Findings *found) {
    MemoryNeeds needs = {0};
    Error problem = {0};
    if (predict_footprint(graph, (size_t)facts->context_length, options, &needs.footprint, &problem))
        needs.context_length = facts->context_length;
    if (!facts->embedding_size)
        needs.draft_bytes = drafting_bytes((size_t)facts->vocabulary_size, needs.footprint.state_bytes, options);
    add_problem(found, &problem);
    return needs;
}

/* Gives the bytes that the layer takes beside the model's. */
static size_t try_mtp_layer(const decant_model *model, const Options *options, Findings *found) {
    ModelFacts facts = {0};
    ProblemSink sink = {.add = add_problem, .user = found};
    decant_graph *graph =
        arch_build(&drafting_mtp_model(model, options)->file, FOR_MTP, options, &facts, &sink, &(Error){0});
    if (!graph) return 0;
    Footprint footprint = try_cache(graph, &facts, options, found).footprint;
    decant_graph_destroy(graph);
    return footprint.cache_bytes + footprint.activation_bytes;
}

static void try_projector(const ModelFile *file, Findings *found) {
    ProblemSink sink = {.add = add_problem, .user = found};
    found->part = "projector";
    decant_graph_destroy(encoder_build(file, &(Encoder){0}, &sink, &(Error){0}));
}

/* A fault here is only a warning, as the model still runs on text. */
static void try_bundled_encoder(const ModelFile *blob, const Options *options) {
    ModelFile file = {0};
    Encoder encoder;
    Error problem = {0};
    if (unbundle_encoder(&file, blob, &problem)) decant_graph_destroy(encoder_build(&file, &encoder, NULL, &problem));
    if (!failed(&problem)) encoder_check_model(&encoder, &blob->meta, &problem);
    if (failed(&problem)) notify(options, "the model cannot read images with its own encoder: %s", problem.message);
    file_close(&file);
}

/* Tries what running would: the graph, the cache, the tokenizer and the template. */
static MemoryNeeds examine(const decant_model *model, Options options, Findings *found) {
    options.user = found;
    options.notice = add_warning;
    ModelFacts facts = {0};
    MemoryNeeds needs = {0};
    if (is_projector_file(&model->file.meta)) {
        try_projector(&model->file, found);
        return needs;
    }
    if (has_bundled_encoder(&model->file)) try_bundled_encoder(&model->file, &options);
    ProblemSink sink = {.add = add_problem, .user = found};
    found->part = "model";
    bool has_mtp = drafting_purpose(&options) == FOR_HIDDEN_STATES;
    Purpose purpose = has_mtp ? FOR_HIDDEN_STATES : FOR_EXPORT;
    decant_graph *graph = arch_build(&model->file, purpose, &options, &facts, &sink, &(Error){0});
    if (graph) {
        needs = try_cache(graph, &facts, &options, found);
        if (has_mtp) needs.draft_bytes += try_mtp_layer(model, &options, found);
        warn_of_options(&facts, &options);
    }
    decant_graph_destroy(graph);
    try_text(model, &options, &facts, found);
    return needs;
}

/* ---- The whole ---- */

/* The bound leaves room to add a few. */
static json_int_t bytes_json(size_t bytes) { return (json_int_t)MIN(bytes, (size_t)1 << 60); }

static json_t *memory_json(const ModelFile *file, const MemoryNeeds *needs) {
    json_int_t weights = 0;
    for (size_t i = 0; i < file->tensors.count; i++) {
        if (!file->tensors.at[i].is_bundled) weights += (json_int_t)file->tensors.at[i].bytes;
    }
    if (!needs->context_length) return json_pack("{sI}", "weight_bytes", weights);
    const Footprint *footprint = &needs->footprint;
    json_int_t cache = bytes_json(footprint->cache_bytes);
    json_int_t activations = bytes_json(footprint->activation_bytes);
    return json_pack("{sI sI sI si sI sI sI sI}", "weight_bytes", weights, "cache_bytes_per_token",
                     bytes_json(footprint->bytes_per_token), "state_bytes", bytes_json(footprint->state_bytes),
                     "context_length", needs->context_length, "cache_bytes", cache, "activation_bytes", activations,
                     "peak_bytes", weights + cache + activations, "draft_bytes", bytes_json(needs->draft_bytes));
}

/* Jansson leaves DEL and the C1 controls as they are, which a terminal would obey. It never parts a character. */
static int append_text(const char *buffer, size_t size, void *text) {
    const uint8_t *bytes = (const uint8_t *)buffer;
    size_t start = 0;
    for (size_t at = 0; at < size; at++) {
        bool is_c1 = bytes[at] == 0xc2 && bytes[at + 1] < 0xa0;
        if (!is_c1 && bytes[at] != 0x7f) continue;
        text_append(text, (Str){buffer + start, at - start});
        if (is_c1) at++;
        text_format(text, "\\u%04X", bytes[at]);
        start = at + 1;
    }
    text_append(text, (Str){buffer + start, size - start});
    return 0;
}

char *decant_model_describe(const decant_model *model, const decant_options *options, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Options settings;
    if (!options_import(&settings, options, err)) return NULL;
    const ModelFile *file = &model->file;
    Findings found = {.problems = json_array(), .warnings = json_array(), .err = err};
    MemoryNeeds needs = examine(model, settings, &found);
    json_t *root = json_pack("{so si sI so so so so so}", "path", text_json(str_of(model->path), err), "gguf_version",
                             (int)file->version, "file_bytes", (json_int_t)file->bytes, "metadata",
                             metadata_json(&file->meta, err), "tensors", tensors_json(file, err), "memory",
                             memory_json(file, &needs), "problems", found.problems, "warnings", found.warnings);
    Text text = {.err = err};
    check_json(json_dump_callback(root, append_text, &text, JSON_INDENT(2) | JSON_REAL_PRECISION(9)), err);
    json_decref(root);
    if (model_blame(model, err) == DECANT_OK) return text.at;
    free(text.at);
    return NULL;
}
