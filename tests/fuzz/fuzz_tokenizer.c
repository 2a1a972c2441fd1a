/* A tokenizer's tables. An input is a GGUF file, whose key fuzz.text holds a text to encode. Its last byte
 * gives the flags for that, and says whether to build the graphs of an export too. */
#include "api/model.h"
#include "bundle/cutters.h"
#include "bundle/text_graphs.h"
#include "support.h"

static void encode(const decant_tokenizer *tokenizer, Str text, unsigned flags) {
    Error err;
    size_t count, length;
    char *copy = heap_array(text.length, 1, error_clear(&err)); /* ASan guards the heap, but not a mapping */
    memcpy(copy, text.data, text.length);
    int32_t *ids = decant_tokenizer_encode(tokenizer, copy, text.length, flags, &count, &err);
    check_refusal(&err);
    for (size_t i = 0; i < count; i++)
        insist(decant_tokenizer_piece(tokenizer, ids[i], &length), "a token is outside the vocabulary");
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error err;
    decant_model *model = open_bytes((Str){(const char *)data, size}, 32, &err);
    decant_tokenizer *tokenizer = model ? decant_tokenizer_create(model, NULL, &err) : NULL;
    check_refusal(&err);
    if (tokenizer) encode(tokenizer, meta_string(&model->file.meta, "fuzz.text", "", &err), data[size - 1] & 3);
    if (tokenizer && data[size - 1] & 4 && cutter_for(tokenizer)) build_for_export(tokenizer, &model->file.meta);
    decant_tokenizer_destroy(tokenizer);
    decant_model_close(model);
    return 0;
}
