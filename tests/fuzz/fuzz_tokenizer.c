/* A tokenizer's tables. An input is a GGUF file, whose key fuzz.text holds a text to encode. Its last byte
 * gives the flags for that, and says whether to build the graphs of an export too. With the key fuzz.pairs, the text
 * is also a reranker's query and document. */
#include "api/model.h"
#include "bundle/cutters.h"
#include "bundle/pair_graph.h"
#include "bundle/text_graphs.h"
#include "support.h"

enum { ENCODE_FLAGS = 3, EXPORTED = 4 }; /* bits of the last byte */

static void encode(const decant_tokenizer *tokenizer, Str text, unsigned flags) {
    Error err;
    char *copy = heap_array(text.length, 1, error_clear(&err)); /* ASan guards the heap, but not a mapping */
    memcpy(copy, text.data, text.length);
    size_t count;
    int32_t *ids = decant_tokenizer_encode(tokenizer, copy, text.length, flags, &count, &err);
    check_refusal(&err);
    for (size_t i = 0; i < count; i++) {
        size_t length;
        insist(decant_tokenizer_piece(tokenizer, ids[i], &length), "a token is outside the vocabulary");
    }
    decant_free(ids);
    free(copy);
}

static void build_for_export(const decant_tokenizer *tokenizer, const Metadata *meta) {
    Error err = {0};
    Ir *g = ir_create(&(SizeTable){0}, &err);
    build_encoder(g, tokenizer, meta, &(ModelFacts){.context_length = 64}, true);
    build_decoder(g, tokenizer);
    check_refusal(&err);
    ir_destroy(g);
}

static void try_pairs(const decant_tokenizer *tokenizer, const Metadata *meta, Str text, bool exports) {
    Error err = {0};
    PairFormat format;
    Ids ids = {0};
    if (pair_format_init(&format, tokenizer, meta, &err)) pair_encode(&format, tokenizer, text, text, 16, &ids, &err);
    if (exports && !failed(&err)) {
        Ir *g = ir_create(&(SizeTable){0}, &err);
        build_pair_encoder(g, tokenizer, meta, &format, 16);
        ir_destroy(g);
    }
    check_refusal(&err);
    free(ids.at);
    pair_format_free(&format);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error err;
    decant_model *model = open_bytes((Str){(const char *)data, size}, 32, &err);
    if (!model) return 0;
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, NULL, &err);
    check_refusal(&err);
    if (tokenizer) {
        const Metadata *meta = &model->file.meta;
        uint8_t choices = data[size - 1];
        Str text = meta_string(meta, "fuzz.text", "", &err);
        bool exports = (choices & EXPORTED) && cutter_for(tokenizer);
        encode(tokenizer, text, choices & ENCODE_FLAGS);
        if (exports) build_for_export(tokenizer, meta);
        if (meta_find(meta, "fuzz.pairs")) try_pairs(tokenizer, meta, text, exports);
    }
    decant_tokenizer_destroy(tokenizer);
    decant_model_close(model);
    return 0;
}
