/* Every kind of tokenizer and its graphs, under the sanitizers: on bytes that are no text, and with no memory. */
#include "bundle/chat_template.h"
#include "bundle/cutters.h"
#include "bundle/pair_graph.h"
#include "bundle/text_graphs.h"
#include "support.h"

static const char *const models[] = {"gpt2",   "gemma4", "llama",     "t5",         "plamo2",
                                     "plamo3", "rwkv",   "hybriddna", "whitespace", "bert"};

static const char hostile[] =
    "\x80 ab<dna>ACGTAC\xe2\x82</dna>  <s>\xed\xa0\x80\0\xff\n\n<|plamo:aaaaa\xee\xb8\x80 AC AC AC AC AC AC\xf0\x9f";

enum { GGUF_U32 = 4, GGUF_BOOL = 7, GGUF_STRING = 8, GGUF_ARRAY = 9 };
enum { KEY_COUNT = 10 }; /* that put_keys writes */

static void put(Text *out, uint64_t value, size_t bytes) { text_append(out, (Str){(const char *)&value, bytes}); }

static void put_string(Text *out, Str string) {
    put(out, string.length, 8);
    text_append(out, string);
}

static void put_key(Text *out, const char *name, uint32_t type) {
    put(out, strlen("tokenizer.ggml.") + strlen(name), 8);
    text_format(out, "tokenizer.ggml.%s", name);
    put(out, type, 4);
}

static void put_list(Text *out, const char *name, uint64_t count, const char *words) {
    put_key(out, name, GGUF_ARRAY);
    put(out, GGUF_STRING, 4);
    put(out, count, 8);
    while (*words)
        put_string(out, take_word(&words));
}

static void put_keys(Text *out, const char *model) {
    put_key(out, "model", GGUF_STRING);
    put_string(out, str_of(model));
    put_list(out, "tokens", 12 + 256,
             "<unk> <s> </s> a b ab \xe2\x96\x81 \xe2\x96\x81"
             "ab <dna> </dna> <oov> \\x0");
    for (int byte = 0; byte < 256; byte++) {
        put(out, 6, 8);
        text_format(out, "<0x%02X>", byte);
    }
    put_list(out, "merges", 2, "");
    put_string(out, str_of("a b"));
    put_string(out, str_of("b c"));
    put_string(out, str_of("tokenizer.chat_template"));
    put(out, GGUF_STRING, 4);
    put_string(out, str_of("<s>{{ messages[0].content }}"));
    put_string(out, str_of("tokenizer.chat_template.rerank"));
    put(out, GGUF_STRING, 4);
    put_string(out, str_of("</s>a{query}b</s>a{document}b</s>a"));
    static const char *const roles[] = {"unknown_token_id", "bos_token_id", "seperator_token_id"};
    for (size_t id = 0; id < COUNT(roles); id++) {
        put_key(out, roles[id], GGUF_U32);
        put(out, id, 4);
    }
    static const char *const switches[] = {"dna_auto_tags", "normalizer.nfc"};
    for (size_t i = 0; i < COUNT(switches); i++) {
        put_key(out, switches[i], GGUF_BOOL);
        put(out, true, 1);
    }
}

/* A copy of just that length, so that reading past it shows. */
static void encode(const Tokenizer *tokenizer, Str text, Error *err) {
    char *copy = malloc(MAX(text.length, 1));
    memcpy(copy, text.data, text.length);
    size_t count;
    int32_t *ids = decant_tokenizer_encode(tokenizer, copy, text.length, 0, &count, err);
    for (size_t i = 0; i < count; i++)
        assert_in_range(ids[i], 0, tokenizer->vocabulary.count - 1);
    decant_free(ids);
    free(copy);
}

static void encode_pair(const Tokenizer *tokenizer, const Metadata *meta, Str text, Error *err) {
    enum { LIMIT = 12 };
    PairFormat format;
    Ids ids = {0};
    if (pair_format_init(&format, tokenizer, meta, err)) pair_encode(&format, tokenizer, text, text, LIMIT, &ids, err);
    if (!failed(err)) assert_int_equal(ids.count, LIMIT);
    free(ids.at);
    pair_format_free(&format);
}

static void build_pair_graph(const Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    PairFormat format;
    pair_format_init(&format, tokenizer, meta, err);
    Ir *g = ir_create(&(SizeTable){0}, err);
    if (!failed(err)) build_pair_encoder(g, tokenizer, meta, &format, 64);
    ir_destroy(g);
    pair_format_free(&format);
}

static void build_graphs(const Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    Ir *encoder = ir_create(&(SizeTable){0}, err);
    Ir *decoder = ir_create(&(SizeTable){0}, err);
    if (encoder && decoder) {
        build_encoder(encoder, tokenizer, meta, &(ModelFacts){0}, true);
        build_decoder(decoder, tokenizer);
        ChatTemplate chat;
        export_chat_template(&chat, meta, tokenizer, NULL, err);
        free(chat.text.at);
    }
    ir_destroy(encoder);
    ir_destroy(decoder);
    if (!failed(err)) build_pair_graph(tokenizer, meta, err);
}

static void with_each_model(void (*test)(const Metadata *meta)) {
    for (size_t i = 0; i < COUNT(models); i++) {
        Error err = {0};
        Text keys = {.err = &err};
        put_keys(&keys, models[i]);
        Metadata meta = {0};
        Reader reader = {.at = (const uint8_t *)keys.at, .end = (const uint8_t *)keys.at + keys.count, .err = &err};
        assert_true(metadata_read(&meta, &reader, KEY_COUNT));
        test(&meta);
        metadata_free(&meta);
        free(keys.at);
    }
}

static void encode_every_part(const Metadata *meta) {
    Error err = {0};
    Tokenizer *tokenizer = tokenizer_create(meta, NULL, &err);
    assert_non_null(tokenizer);
    for (size_t cut = 0; cut < sizeof hostile && !failed(&err); cut++) {
        encode(tokenizer, (Str){hostile, cut}, &err);
        if (!failed(&err)) encode(tokenizer, (Str){hostile + cut, sizeof hostile - 1 - cut}, &err);
    }
    if (!failed(&err) && cutter_for(tokenizer)) build_graphs(tokenizer, meta, &err);
    assert_string_equal(err.message, "");
    decant_tokenizer_destroy(tokenizer);
}

/* Two of the graphs have a map of all Unicode, which takes too long to make again and again. */
static bool has_quick_graphs(const Tokenizer *tokenizer) {
    return cutter_for(tokenizer) && !str_is_among(str_of(tokenizer->model->name), "bert whitespace");
}

static bool reaches_failing_allocation(const Metadata *meta, long nth) {
    Error err = {0};
    fail_allocation(nth);
    Tokenizer *tokenizer = tokenizer_create(meta, NULL, &err);
    if (tokenizer) encode(tokenizer, (Str){hostile, sizeof hostile - 1}, &err);
    if (!failed(&err)) encode_pair(tokenizer, meta, (Str){hostile, sizeof hostile - 1}, &err);
    if (!failed(&err) && has_quick_graphs(tokenizer)) build_graphs(tokenizer, meta, &err);
    decant_tokenizer_destroy(tokenizer);
    bool hit = allocation_failed();
    fail_allocation(0);
    assert_int_equal(err.status, hit ? DECANT_NO_MEMORY : DECANT_OK);
    return hit;
}

static void sweep_allocations(const Metadata *meta) {
    long nth = 1;
    while (reaches_failing_allocation(meta, nth))
        nth++;
    assert_true(nth > 10);
}

static void any_bytes_give_tokens(void **state) { with_each_model(encode_every_part); }
static void any_allocation_may_fail(void **state) { with_each_model(sweep_allocations); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_give_tokens),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
