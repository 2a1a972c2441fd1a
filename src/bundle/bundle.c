#include "bundle/bundle.h"

#include "base/options.h"
#include "bundle/cutters.h"
#include "bundle/pair_graph.h"
#include "bundle/settings.h"
#include "bundle/suppress.h"
#include "bundle/text_graphs.h"
#include "serialize/export.h"
#include "tokenizer/warnings.h"

static const struct {
    const char *name;
    void (*write)(const BundleInfo *info, Text *out);
} settings[] = {
    {CONFIG_JSON, write_config},
    {GENERATION_CONFIG_JSON, write_generation_config},
    {PREPROCESSOR_CONFIG_JSON, write_preprocessor_config},
    {TOKENIZER_CONFIG_JSON, write_tokenizer_config},
    {CHAT_TEMPLATE_JINJA, write_template},
    {TOOL_TEMPLATE_JINJA, write_tool_template},
    {GRAPH_PBTXT, write_server_graph},
};

static void write_files(const BundleInfo *info, const Ir *model, const Ir *encoder, const Ir *decoder,
                        const char *folder, const decant_options *options) {
    Text texts[COUNT(settings)];
    ExportFile files[COUNT(settings) + 3 + MOST_VLM_PARTS]; /* and the IRs */
    for (size_t i = 0; i < COUNT(settings); i++) {
        texts[i] = (Text){.err = model->err};
        settings[i].write(info, &texts[i]);
        files[i] = (ExportFile){.name = settings[i].name, .text = text_str(&texts[i])};
    }
    size_t count = COUNT(settings);
    files[count++] = (ExportFile){.name = TOKENIZER_XML, .weights_name = TOKENIZER_BIN, .ir = encoder};
    files[count++] = (ExportFile){.name = DETOKENIZER_XML, .weights_name = DETOKENIZER_BIN, .ir = decoder};
    if (info->vlm) {
        for (size_t i = 0; i < info->vlm->part_count; i++)
            files[count++] = info->vlm->parts[i];
        files[count++] = (ExportFile){.name = LANGUAGE_XML, .weights_name = LANGUAGE_BIN, .ir = model};
    } else {
        files[count++] = model_file(model);
    }
    if (!failed(model->err)) export_files(files, count, folder, options, model->err);
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i].at);
}

static void give_notices_of_template(const ChatTemplate *chat, const decant_options *options) {
    if (failed(&chat->unknown_name)) notify(options, "the chat template is left out: %s", chat->unknown_name.message);
    if (chat->loss)
        notify(options,
               "the chat template leaves out %s, and GenAI will not say so; give GenAI another template with "
               "set_chat_template",
               chat->loss);
    const char *outcome = chat->marks_controls
                              ? "a conversation that reaches this fails there, unless you give GenAI another template "
                                "with set_chat_template"
                              : "it is exported as it is, so GenAI may fail on it or lose words, and takes a control "
                                "token that a message spells for that token";
    if (failed(&chat->lack)) notify(options, "the chat template: %s; %s", chat->lack.message, outcome);
}

static void give_notices(const BundleInfo *info, const decant_options *options) {
    if (!options->notice) return;
    if (info->tokenizer)
        warn_of_tokenizer(info->tokenizer, info->meta, options);
    else
        notify(options, "the file has no vocabulary, so the folder has no tokenizer; give it token ids");
    if (lacks_an_end(info))
        notify(options, "no token ends an answer, and GenAI needs one, so generation_config.json names "
                        "the last token; ignore_eos turns that off");
    if (info->tokenizer && info->facts->reranks && tokenizer_finds_controls(info->tokenizer, &(Error){0}))
        notify(options, "with this vocabulary, GenAI may take a control token that a document spells for that token");
    give_notices_of_template(info->chat, options);
}

/* NULL, with no error, if the file has no vocabulary. */
static Tokenizer *read_tokenizer(const Metadata *meta, const decant_options *options, Error *err) {
    Str model_name = meta_string(meta, "tokenizer.ggml.model", "none", err);
    if (str_is_among(model_name, "none no_vocab")) return NULL;
    Error problem = {0};
    Tokenizer *tokenizer = tokenizer_create(meta, options->pretokenizer, &problem);
    if (tokenizer && cutter_for(tokenizer)) return tokenizer;
    if (tokenizer)
        fail(&problem, DECANT_UNSUPPORTED, "OpenVINO has no ops for tokenizer '%s' (key tokenizer.ggml.model)",
             tokenizer->model->name);
    bool is_the_files = problem.status == DECANT_UNSUPPORTED || problem.status == DECANT_BAD_INPUT;
    fail(err, problem.status, "%s%s", problem.message,
         is_the_files ? "; the option form set to stateful converts without a tokenizer" : "");
    decant_tokenizer_destroy(tokenizer);
    return NULL;
}

bool bundle_export(Ir *model, const Metadata *meta, const ModelFacts *facts, const Vlm *vlm, const char *folder,
                   const decant_options *options) {
    Error *err = model->err;
    Tokenizer *tokenizer = read_tokenizer(meta, options, err);
    Ir *encoder = NULL;
    Ir *decoder = NULL;
    if (tokenizer) {
        encoder = ir_create(&(SizeTable){0}, err);
        decoder = ir_create(&(SizeTable){0}, err);
    }
    ChatTemplate chat = {.source = str_of("")};
    if (tokenizer && !facts->embedding_size) {
        suppress_tokens(model, &tokenizer->vocabulary);
        export_chat_template(&chat, meta, tokenizer, vlm ? vlm->family->markers : NULL, err);
    }
    PairFormat pairs = {0};
    if (encoder && decoder) {
        if (!facts->reranks)
            build_encoder(encoder, tokenizer, meta, facts, chat.marks_controls);
        else if (pair_format_init(&pairs, tokenizer, meta, err))
            build_pair_encoder(encoder, tokenizer, meta, &pairs, facts->context_length);
        build_decoder(decoder, tokenizer);
    }
    BundleInfo info = {.meta = meta,
                       .facts = facts,
                       .tokenizer = tokenizer,
                       .chat = &chat,
                       .pairs = &pairs,
                       .vlm = vlm,
                       .is_pageable = !model->not_pageable && !names_an_npu(options),
                       .has_paged_states = model->has_paged_states && !facts->embedding_size,
                       .exact = options->exact && !names_an_npu(options), /* an NPU has no f32 */
                       .device = options->device};
    if (!failed(err)) write_files(&info, model, encoder, decoder, folder, options);
    if (!failed(err)) give_notices(&info, options);
    free(chat.text.at);
    pair_format_free(&pairs);
    ir_destroy(encoder);
    ir_destroy(decoder);
    decant_tokenizer_destroy(tokenizer);
    return !failed(err);
}
