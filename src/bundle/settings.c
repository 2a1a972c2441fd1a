#include "bundle/settings.h"

#include <math.h>

#include "base/json.h"
#include "bundle/parsers.h"
#include "bundle/text_graphs.h"

/* ---- JSON. Jansson fails on any NULL, so a lack of memory shows where a value is stored. ---- */

static int append_dumped(const char *bytes, size_t size, void *user) {
    Text *out = user;
    if (within_limit(out->count + size, MAX_JSON_BYTES, "bytes of the file's keys as JSON", out->err))
        text_append(out, (Str){bytes, size});
    return failed(out->err) ? -1 : 0;
}

/* Releases the value. */
static void dump(json_t *value, size_t flags, Text *out) {
    check_json(json_dump_callback(value, append_dumped, out, flags | JSON_ENCODE_ANY), out->err);
    json_decref(value);
}

static void dump_file(json_t *object, Text *out) {
    dump(object, JSON_INDENT(2) | JSON_REAL_PRECISION(6), out);
    text_append(out, str_of("\n"));
}

/* ---- The configuration files ---- */

static void set_id(json_t *object, const char *key, int32_t id, Error *err) {
    if (id != MAP_ABSENT) json_put(object, key, json_integer(id), err);
}

static void set_ids(json_t *object, const Vocabulary *vocabulary, Error *err) {
    set_id(object, "bos_token_id", vocabulary->roles.bos, err);
    set_id(object, "eos_token_id", vocabulary->roles.eos, err);
    set_id(object, "pad_token_id", padding_token(vocabulary), err);
}

/* Model Server reads these, and frames a pair as BOS, query, EOS, SEP, document, EOS. */
static void set_pair_ids(json_t *config, const PairFormat *pairs, Error *err) {
    if (pairs->has_template || !pairs->middle.count) return;
    set_id(config, "eos_token_id", pairs->middle.at[0], err);
    set_id(config, "sep_token_id", pairs->middle.at[pairs->middle.count - 1], err);
}

static const char *pooling_name(const ModelFacts *facts) {
    if (facts->reranks) return "RANK";
    switch (facts->pooling) {
    case DECANT_POOLING_CLS: return "CLS";
    case DECANT_POOLING_LAST: return "LAST";
    default: return "MEAN";
    }
}

void write_config(const BundleInfo *info, Text *out) {
    Error *err = out->err;
    json_t *config = json_object();
    Str architecture = meta_string(info->meta, "general.architecture", "", err);
    json_put(config, "model_type", text_json(architecture, err), err);
    Str name = meta_string(info->meta, "general.name", "", &(Error){0});
    if (name.length) json_put(config, "_name_or_path", text_json(name, err), err);
    json_put(config, "vocab_size", json_integer(info->facts->vocabulary_size), err);
    json_put(config, "max_position_embeddings", json_integer(info->facts->context_length), err);
    if (info->facts->embedding_size) {
        if (!info->facts->reranks) json_put(config, "hidden_size", json_integer(info->facts->embedding_size), err);
        const char *pooling = info->facts->pooling == DECANT_POOLING_NONE ? "NONE" : pooling_name(info->facts);
        json_put(config, "pooling", json_string(pooling), err);
    }
    if (info->has_paged_states) json_put(config, "prefix_caching", json_false(), err);
    if (info->tokenizer) set_ids(config, &info->tokenizer->vocabulary, err);
    set_pair_ids(config, info->pairs, err);
    if (info->vlm) vlm_describe_model(info->vlm, config);
    dump_file(config, out);
}

void write_preprocessor_config(const BundleInfo *info, Text *out) {
    if (!info->vlm) return;
    json_t *config = json_object();
    vlm_describe_images(info->vlm, config);
    dump_file(config, out);
}

static bool ends_answer(const BundleInfo *info, int32_t id) {
    if (!info->tokenizer)
        return id == meta_integer(info->meta, "tokenizer.ggml.eos_token_id", (Range){0, id}, -1, &(Error){0});
    return id < info->tokenizer->vocabulary.count && info->tokenizer->vocabulary.tokens[id].ends_answer;
}

bool lacks_an_end(const BundleInfo *info) {
    for (int32_t id = 0; id < info->facts->vocabulary_size; id++)
        if (ends_answer(info, id)) return false;
    return !info->facts->embedding_size;
}

/* GenAI takes the first for EOS, and cannot do without one. */
static json_t *ends_json(const BundleInfo *info, Error *err) {
    if (lacks_an_end(info)) return json_pack("[i]", info->facts->vocabulary_size - 1);
    json_t *ends = json_array();
    for (int32_t id = 0; id < info->facts->vocabulary_size; id++) {
        if (!ends_answer(info, id)) continue;
        bool is_eos = info->tokenizer && id == info->tokenizer->vocabulary.roles.eos;
        size_t place = is_eos ? 0 : json_array_size(ends);
        check_json(json_array_insert_new(ends, place, json_integer(id)), err);
    }
    return ends;
}

/* What the file recommends. GenAI uses it once its caller asks for sampling. */
static void set_sampling(json_t *config, const Metadata *meta, Error *err) {
    static const struct {
        const char *in_genai, *in_file;
    } keys[] = {{"temperature", "general.sampling.temp"},
                {"top_p", "general.sampling.top_p"},
                {"min_p", "general.sampling.min_p"}};
    for (size_t i = 0; i < COUNT(keys); i++) {
        float value = meta_real(meta, keys[i].in_file, 0, &(Error){0});
        if (value > 0) json_put(config, keys[i].in_genai, json_real(value), err);
    }
    int64_t top_k = meta_integer(meta, "general.sampling.top_k", (Range){1, INT32_MAX}, 0, &(Error){0});
    if (top_k) json_put(config, "top_k", json_integer(top_k), err);
}

void write_generation_config(const BundleInfo *info, Text *out) {
    if (info->facts->embedding_size) return;
    json_t *config = json_object();
    json_put(config, "max_length", json_integer(info->facts->context_length), out->err);
    if (info->tokenizer) set_ids(config, &info->tokenizer->vocabulary, out->err);
    json_put(config, "eos_token_id", ends_json(info, out->err), out->err);
    set_sampling(config, info->meta, out->err);
    dump_file(config, out);
}

static void set_spelling(json_t *config, const char *key, const Vocabulary *vocabulary, int32_t id, Error *err) {
    if (id != MAP_ABSENT) json_put(config, key, text_json(vocabulary->tokens[id].text, err), err);
}

void write_tokenizer_config(const BundleInfo *info, Text *out) {
    if (!info->tokenizer) return;
    Error *err = out->err;
    const Vocabulary *vocabulary = &info->tokenizer->vocabulary;
    json_t *config = json_object();
    set_spelling(config, "bos_token", vocabulary, vocabulary->roles.bos, err);
    set_spelling(config, "eos_token", vocabulary, vocabulary->roles.eos, err);
    set_spelling(config, "unk_token", vocabulary, vocabulary->roles.unknown, err);
    set_spelling(config, "pad_token", vocabulary, padding_token(vocabulary), err);
    json_put(config, "add_bos_token", json_boolean(info->tokenizer->first != MAP_ABSENT), err);
    json_put(config, "add_eos_token", json_boolean(info->tokenizer->last != MAP_ABSENT), err);
    json_put(config, "model_max_length", json_integer(info->facts->context_length), err);
    Str template = text_str(&info->chat->text);
    if (template.length) json_put(config, "chat_template", json_stringn(template.data, template.length), err);
    dump_file(config, out);
}

void write_template(const BundleInfo *info, Text *out) { text_append(out, text_str(&info->chat->text)); }

/* GenAI reads only one template, so that one serves tools too. */
void write_tool_template(const BundleInfo *info, Text *out) {
    if (info->chat->has_tool_use) write_template(info, out);
}

/* ---- Model Server ---- */

static const char generator_graph[] =
    "input_stream: \"HTTP_REQUEST_PAYLOAD:input\"\n"
    "output_stream: \"HTTP_RESPONSE_PAYLOAD:output\"\n"
    "node {\n"
    "  name: \"LLMExecutor\"\n"
    "  calculator: \"HttpLLMCalculator\"\n"
    "  input_side_packet: \"LLM_NODE_RESOURCES:llm\"\n"
    "  input_stream: \"LOOPBACK:loopback\"\n"
    "  input_stream: \"HTTP_REQUEST_PAYLOAD:input\"\n"
    "  output_stream: \"LOOPBACK:loopback\"\n"
    "  output_stream: \"HTTP_RESPONSE_PAYLOAD:output\"\n"
    "  input_stream_info { tag_index: \"LOOPBACK:0\" back_edge: true }\n"
    "  input_stream_handler {\n"
    "    input_stream_handler: \"SyncSetInputStreamHandler\"\n"
    "    options { [mediapipe.SyncSetInputStreamHandlerOptions.ext] { sync_set { tag_index: \"LOOPBACK:0\" } } }\n"
    "  }\n"
    "  node_options {\n"
    "    [type.googleapis.com/mediapipe.LLMCalculatorOptions] {\n";

static const char embedder_graph[] = "input_stream: \"REQUEST_PAYLOAD:input\"\n"
                                     "output_stream: \"RESPONSE_PAYLOAD:output\"\n"
                                     "node {\n"
                                     "  name: \"EmbeddingsExecutor\"\n"
                                     "  calculator: \"EmbeddingsCalculatorOV\"\n"
                                     "  input_side_packet: \"EMBEDDINGS_NODE_RESOURCES:embeddings_servable\"\n"
                                     "  input_stream: \"REQUEST_PAYLOAD:input\"\n"
                                     "  output_stream: \"RESPONSE_PAYLOAD:output\"\n"
                                     "  node_options {\n"
                                     "    [type.googleapis.com/mediapipe.EmbeddingsCalculatorOVOptions] {\n";

static const char reranker_graph[] = "input_stream: \"REQUEST_PAYLOAD:input\"\n"
                                     "output_stream: \"RESPONSE_PAYLOAD:output\"\n"
                                     "node {\n"
                                     "  name: \"RerankExecutor\"\n"
                                     "  calculator: \"RerankCalculatorOV\"\n"
                                     "  input_side_packet: \"RERANK_NODE_RESOURCES:rerank_servable\"\n"
                                     "  input_stream: \"REQUEST_PAYLOAD:input\"\n"
                                     "  output_stream: \"RESPONSE_PAYLOAD:output\"\n"
                                     "  node_options {\n"
                                     "    [type.googleapis.com/mediapipe.RerankCalculatorOVOptions] {\n";

static const char *graph_opening(const ModelFacts *facts) {
    if (facts->reranks) return reranker_graph;
    return facts->embedding_size ? embedder_graph : generator_graph;
}

/* With no device named, the server takes a GPU if it finds one. A name may be a list, as in "AUTO:GPU.1,-CPU". */
static void write_device(const BundleInfo *info, Text *out) {
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,:()-";
    const char *device = info->device ? info->device : "CPU";
    if (!*device || device[strspn(device, allowed)])
        fail(out->err, DECANT_BAD_ARGUMENT,
             "the device must be an OpenVINO name in capitals, such as GPU.1 or AUTO:GPU,CPU");
    text_format(out, "      %s: \"%s\"\n", info->facts->embedding_size ? "target_device" : "device", device);
}

/* The server does not fall back from paged attention by itself. */
static void write_paging(const BundleInfo *info, Text *out) {
    if (info->is_pageable)
        text_format(out, "      enable_prefix_caching: %s\n", info->has_paged_states ? "false" : "true");
    else
        text_format(out, "      pipeline_type: %s\n", info->vlm ? "VLM" : "LM");
}

/* The server would join a pair without a reranker's template, and give scores that mean nothing. */
void write_server_graph(const BundleInfo *info, Text *out) {
    if (!info->tokenizer || info->pairs->has_template) return;
    text_format(out, "%s      models_path: \"./\"\n", graph_opening(info->facts));
    write_device(info, out);
    if (!info->facts->embedding_size)
        write_paging(info, out);
    else if (!info->facts->reranks)
        text_format(out, "      pooling: %s\n      normalize_embeddings: true\n", pooling_name(info->facts));
    write_parsers(info->chat, out);
    if (info->exact) text_format(out, "      plugin_config: '{\"INFERENCE_PRECISION_HINT\": \"f32\"}'\n");
    text_format(out, "    }\n  }\n}\n");
}

/* ---- The tokenizer's keys ---- */

/* A string that is not UTF-8 becomes the list of its bytes. */
static json_t *lossless_json(Str text, Error *err) {
    json_t *json = text_json(text, err);
    if (json && str_equal(text, (Str){json_string_value(json), json_string_length(json)})) return json;
    check_json(!json, err);
    json_decref(json);
    json = json_array();
    for (size_t i = 0; i < text.length; i++)
        check_json(json_array_append_new(json, json_integer((uint8_t)text.data[i])), err);
    return json;
}

static json_t *item_json(MetaKind kind, MetaItem item, Error *err) {
    switch (kind) {
    case META_STRING: return lossless_json(item.string, err);
    case META_INTEGER: return json_integer(item.integer);
    case META_BOOL: return json_boolean(item.integer);
    default: return isfinite(item.real) ? json_real(item.real) : json_null();
    }
}

/* A vocabulary is dumped item by item, so that it is never in memory as a tree. */
static void dump_entry(const MetaEntry *entry, Text *out) {
    Reader items = meta_items(entry, out->err);
    text_append(out, str_of(entry->is_array ? "[" : ""));
    for (size_t i = 0; i < entry->count && !failed(out->err); i++) {
        MetaItem item = meta_next(entry, &items);
        text_append(out, str_of(i ? "," : ""));
        json_t *json = item_json(entry->type->kind, item, out->err);
        dump(json, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9), out);
    }
    text_append(out, str_of(entry->is_array ? "]" : ""));
}

void write_tokenizer_keys(const Metadata *meta, const char *pretokenizer, Text *out) {
    if (!meta_find(meta, "tokenizer.ggml.tokens")) return;
    const char *lead = "{";
    if (pretokenizer) {
        text_append(out, str_of("{\"tokenizer.ggml.pre\":"));
        dump(text_json(str_of(pretokenizer), out->err), JSON_ENSURE_ASCII, out);
        lead = ",";
    }
    for (const MetaEntry *entry = meta->entries.at; entry < vec_end(&meta->entries); entry++) {
        if (!str_starts(entry->key, "tokenizer.")) continue;
        if (pretokenizer && str_is(entry->key, "tokenizer.ggml.pre")) continue;
        text_append(out, str_of(lead));
        dump(text_json(entry->key, out->err), JSON_ENSURE_ASCII, out);
        text_append(out, str_of(":"));
        dump_entry(entry, out);
        lead = ",";
    }
    text_append(out, str_of("}"));
}
