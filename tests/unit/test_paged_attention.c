/* The attention op on a cache of blocks: that a token's result depends on nothing but its own text, and that integers
 * agree with floats. The end-to-end tests hold its floats to llama.cpp. */
#include <math.h>
#include <stdlib.h>

#include "kernels/blocks.h"
#include "kernels/finite.h"
#include "ops/attention/hadamard.h"
#include "ops/paged/op.h"
#include "support.h"

enum { NEW_TOKENS = 70, SEQUENCES = 2, MOST_HEADS = 20 };

static unsigned short seed[3];

static size_t below(size_t limit) { return (size_t)nrand48(seed) % limit; }

/* ---- Layers ---- */

typedef struct {
    const char *name;
    TypeId key_type, value_type;
    size_t key_size, value_size, heads, kv_heads;
    size_t past; /* the tokens that are cached already */
    MaskRule rule;
    float max_bias, soft_cap;
    bool has_sinks, is_latent;
} Case;

/* Most pasts end just before a part, a stretch or a block does. */
static const Case cases[] = {
    {"an empty cache", TYPE_F16, TYPE_F16, 64, 64, 9, 3, .past = 0},
    {"a new part", TYPE_F16, TYPE_F16, 32, 32, 8, 2, .past = 250},
    {"parts of two stretches", TYPE_F16, TYPE_F16, 16, 16, 1, 1, .past = 4345},
    {"an odd size", TYPE_F32, TYPE_F32, 24, 21, 4, 4, .past = 505, .has_sinks = true},
    {"a window", TYPE_F16, TYPE_F16, 32, 32, 2, 1, .past = 790, .rule.window = 290, .has_sinks = true},
    {"a tiny window", TYPE_Q8_0, TYPE_Q8_0, 32, 32, 4, 2, .past = 251, .rule.window = 5},
    {"chunks", TYPE_Q8_0, TYPE_F16, 32, 48, 3, 1, .past = 595, .rule = {.reach = DECANT_REACH_CHUNK, .window = 300}},
    {"ALiBi", TYPE_F16, TYPE_Q8_0, 16, 32, 3, 3, .past = 245, .rule.distances = true, .max_bias = 8},
    {"a soft cap", TYPE_Q8_0, TYPE_Q8_0, 64, 64, 4, 1, .past = 249, .soft_cap = 3, .has_sinks = true},
    {"heads of 128", TYPE_Q8_0, TYPE_Q8_0, 128, 128, 2, 1, .past = 20},
    {"wide heads", TYPE_F16, TYPE_Q8_0, 272, 160, 1, 1, .past = 20},
    {"q4_0", TYPE_Q4_0, TYPE_Q4_0, 96, 64, 4, 2, .past = 247},
    {"latent vectors", TYPE_F16, TYPE_F16, 48, 32, MOST_HEADS, 1, .past = 25, .is_latent = true},
    {"quantized latent vectors", TYPE_Q8_0, TYPE_Q8_0, 96, 64, 6, 1, .past = 252, .is_latent = true},
};

/* An op, and a cache with two sequences, whose blocks take turns. */
typedef struct {
    const Case *form;
    PagedOp op;
    Kernels kernels;
    size_t blocks; /* of a sequence */
    int32_t *entries;
    char *keys, *values;
    float *q, *k, *v; /* of the new tokens */
    float sinks[MOST_HEADS];
} Layer;

/* Each row has a size of its own, as real ones do. */
static float *random_rows(size_t count, size_t size) {
    float *x = malloc(count * size * sizeof *x);
    assert_non_null(x);
    for (size_t row = 0; row < count; row++) {
        float reach = 0.2F + 3 * (float)erand48(seed);
        for (size_t i = 0; i < size; i++)
            x[row * size + i] = reach * (float)(2 * erand48(seed) - 1);
    }
    return x;
}

static CacheRows rows_of(TypeId id, size_t size, size_t heads) {
    const Type *type = type_of(id);
    return (CacheRows){.type = type, .size = size, .heads = heads, .rotation = type->bits ? rotation_for(size) : 0};
}

/* The cells after the past hold NaN. */
static char *random_store(const Layer *layer, const CacheRows *rows) {
    size_t block_bytes = cache_block_bytes(rows);
    char *store = malloc(SEQUENCES * layer->blocks * block_bytes);
    assert_non_null(store);
    memset(store, 0xff, SEQUENCES * layer->blocks * block_bytes);
    size_t element_bytes = rows->type->block_bytes;
    for (size_t i = 0; i < layer->form->past * SEQUENCES * rows->heads; i++) {
        size_t cell = i / (SEQUENCES * rows->heads);
        size_t matrix = cell / BLOCK_TOKENS * SEQUENCES * rows->heads + i % (SEQUENCES * rows->heads);
        size_t cell_bytes = rows->transposed ? element_bytes : cache_row_bytes(rows);
        Strided row = {.type = rows->type,
                       .data = store + matrix * BLOCK_TOKENS * cache_row_bytes(rows) + cell % BLOCK_TOKENS * cell_bytes,
                       .shape = {rows->size, 1, 1, 1},
                       .strides = {rows->transposed ? BLOCK_TOKENS * element_bytes : element_bytes}};
        float *x = random_rows(1, rows->size);
        assert_true(strided_store(&layer->kernels, &(Team){.threads = 1}, &row, &(Strided){0}, x, &(Error){0}));
        free(x);
    }
    return store;
}

static Layer random_layer(const Case *form, const Kernels *kernels) {
    PagedAttention op = {.heads = form->heads,
                         .keys = rows_of(form->key_type, form->key_size, form->kv_heads),
                         .values = rows_of(form->value_type, form->value_size, form->kv_heads),
                         .rule = form->rule,
                         .params = {.scale = 0.2F, .max_bias = form->max_bias, .soft_cap = form->soft_cap}};
    op.keys.transposed = !form->is_latent && !op.keys.type->bits;
    if (form->is_latent) op.values.rotation = op.keys.rotation;
    Layer layer = {.form = form,
                   .op = {.kind = PAGED_ATTENTION, .width = form->heads * form->value_size, .attention = op},
                   .kernels = *kernels,
                   .blocks = divide_up(form->past + NEW_TOKENS, BLOCK_TOKENS),
                   .q = random_rows(NEW_TOKENS * form->heads, form->key_size),
                   .k = random_rows(NEW_TOKENS * form->kv_heads, form->key_size),
                   .v = random_rows(NEW_TOKENS * form->kv_heads, form->value_size)};
    layer.entries = malloc(SEQUENCES * layer.blocks * sizeof *layer.entries);
    assert_non_null(layer.entries);
    layer.keys = random_store(&layer, &op.keys);
    if (!form->is_latent) layer.values = random_store(&layer, &op.values);
    for (size_t i = 0; i < form->heads; i++)
        layer.sinks[i] = 4 * (float)erand48(seed);
    return layer;
}

static void free_layer(const Layer *layer) {
    void *memory[] = {layer->entries, layer->keys, layer->values, layer->q, layer->k, layer->v};
    for (size_t i = 0; i < COUNT(memory); i++)
        free(memory[i]);
}

static void for_each_layer(void (*check)(Layer *layer)) {
    Kernels kernels;
    for (size_t isa = 0; isa_name(isa); isa++) {
        if (!kernels_select(&kernels, isa_name(isa), &(Error){0})) continue;
        for (const Case *form = cases; form < cases + COUNT(cases); form++) {
            Layer layer = random_layer(form, &kernels);
            check(&layer);
            free_layer(&layer);
        }
    }
}

static void expect(const Layer *layer, bool holds, const char *what, size_t token) {
    if (holds) return;
    print_error("%s, with %s: token %zu %s\n", layer->form->name, layer->kernels.name, token, what);
    _fail(__FILE__, __LINE__);
}

/* ---- Steps ---- */

/* The blocks that no token from that position on sees are released, as the cache does. */
static void list_blocks(const Layer *layer, size_t sequence, size_t position) {
    size_t first = visible_cells(layer->form->rule, position, position + 1).first / BLOCK_TOKENS;
    for (size_t i = 0; i < layer->blocks; i++)
        layer->entries[sequence * layer->blocks + i] = i < first ? -1 : (int32_t)(i * SEQUENCES + sequence);
}

/* Sequence 1 takes `count` of the new tokens from `first` on, and this gives their results. In the same step, sequence
 * 0 takes the `others` before those, right after its past. */
static float *step(const Layer *layer, size_t first, size_t count, size_t others, int threads) {
    const Case *form = layer->form;
    size_t row = first - others;
    list_blocks(layer, 0, form->past);
    list_blocks(layer, 1, form->past + first);
    const int32_t token_begins[] = {0, (int32_t)others, (int32_t)(others + count)};
    const int32_t past_lengths[] = {(int32_t)form->past, (int32_t)(form->past + first)};
    const int32_t entry_begins[] = {0, (int32_t)layer->blocks, (int32_t)(SEQUENCES * layer->blocks)};
    size_t skipped = others ? 0 : 1;
    Team team = team_of_new_threads(threads);
    PagedCall call = {.op = &layer->op,
                      .kernels = &layer->kernels,
                      .team = &team,
                      .operands = {[ATTEND_Q] = layer->q + row * form->heads * form->key_size,
                                   [ATTEND_K] = layer->k + row * form->kv_heads * form->key_size,
                                   [ATTEND_V] = layer->v + row * form->kv_heads * form->value_size,
                                   [ATTEND_SINKS] = form->has_sinks ? layer->sinks : NULL},
                      .store = layer->keys,
                      .value_store = layer->values,
                      .segment_count = SEQUENCES - skipped,
                      .token_begins = token_begins + skipped,
                      .past_lengths = past_lengths + skipped,
                      .entries = layer->entries,
                      .entry_begins = entry_begins + skipped,
                      .out = malloc((others + count) * layer->op.width * sizeof(float))};
    assert_non_null(call.out);
    assert_true(paged_attention_run(&call, exact_scratch, &(Error){0}));
    return memmove(call.out, call.out + others * layer->op.width, count * layer->op.width * sizeof(float));
}

/* The first `count` new tokens, one by one. */
static float *single_steps(const Layer *layer, size_t count) {
    size_t width = layer->op.width;
    float *results = malloc(count * width * sizeof *results);
    assert_non_null(results);
    for (size_t token = 0; token < count; token++) {
        float *result = step(layer, token, 1, 0, 1);
        memcpy(results + token * width, result, width * sizeof *result);
        free(result);
    }
    assert_true(all_finite(results, count * width));
    return results;
}

static bool has_same_bits(const Layer *layer, const float *a, const float *b) {
    return !memcmp(a, b, layer->op.width * sizeof *a);
}

/* ---- The same bits in any short step ---- */

static void check_short_steps(Layer *layer) {
    enum { TOKENS = 24 };
    size_t width = layer->op.width;
    float *expected = single_steps(layer, TOKENS);
    const size_t counts[] = {MOST_INVARIANT_TOKENS, 1, 2 + below(3), 5 + below(11)};
    for (size_t i = 0; i < COUNT(counts); i++) {
        size_t first = i ? below(TOKENS - counts[i] + 1) : 0;
        float *actual = step(layer, first, counts[i], below(2) * first, 1 + (int)below(7));
        for (size_t token = first; token < first + counts[i]; token++)
            expect(layer, has_same_bits(layer, actual + (token - first) * width, expected + token * width), "differs",
                   token);
        free(actual);
    }
    free(expected);
}

static void test_a_token_has_the_same_bits_in_any_short_step(void **state) { for_each_layer(check_short_steps); }

/* ---- Later tokens ---- */

static void check_later_token(const Layer *layer, size_t count, float *rows, size_t row_size, float spoilt) {
    size_t width = layer->op.width;
    size_t token = 1 + below(count - 1);
    float *expected = step(layer, 0, count, 0, 1);
    float *element = rows + token * row_size;
    float original = *element;
    *element = spoilt;
    float *actual = step(layer, 0, count, 0, 1);
    *element = original;
    for (size_t i = 0; i < token; i++)
        expect(layer, has_same_bits(layer, actual + i * width, expected + i * width), "depends on a later one", i);
    if (isinf(spoilt)) expect(layer, !all_finite(actual + token * width, width), "hides an infinity", token);
    free(expected);
    free(actual);
}

/* A soft cap makes an infinite score finite, so keys are only made large. */
static void check_later_tokens(Layer *layer) {
    const Case *form = layer->form;
    size_t count = below(2) ? 7 : 2 * MOST_INVARIANT_TOKENS;
    check_later_token(layer, count, layer->k, form->kv_heads * form->key_size, 1e9F);
    if (form->is_latent) return;
    check_later_token(layer, count, layer->v, form->kv_heads * form->value_size, below(2) ? 500 : INFINITY);
}

static void test_a_later_token_changes_no_bit(void **state) { for_each_layer(check_later_tokens); }

/* ---- Integers ---- */

static double relative_squared_error(const float *actual, const float *expected, size_t count) {
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
        size += expected[i] * expected[i];
    }
    return error / size;
}

static void expect_close(const Layer *layer, float *actual, const float *expected, size_t tokens, double bound) {
    double error = relative_squared_error(actual, expected, tokens * layer->op.width);
    expect(layer, error < bound, "ends a step that is far off", tokens - 1);
    free(actual);
}

/* Rounding to q8_0 by itself gives an error of 1.5e-5 for such values, and more for the keys. */
static void check_both_plans(Layer *layer) {
    PagedAttention *op = &layer->op.attention;
    op->exact = true;
    float *expected = single_steps(layer, NEW_TOKENS);
    expect_close(layer, step(layer, 0, NEW_TOKENS, 0, 3), expected, NEW_TOKENS, 1e-11);
    op->exact = false;
    if (op->keys.type->bits || op->values.type->bits) {
        expect_close(layer, step(layer, 0, NEW_TOKENS, 0, 2), expected, NEW_TOKENS, 2e-6);
        expect_close(layer, step(layer, 0, MOST_INVARIANT_TOKENS, 0, 2), expected, MOST_INVARIANT_TOKENS, 2e-6);
    }
    free(expected);
}

static void test_long_steps_and_integers_agree_with_single_steps_in_floats(void **state) {
    for_each_layer(check_both_plans);
}

/* Equal scores and equal values, each just below a power of two, give the largest sums that there can be. */
static void test_the_largest_integer_sums_do_not_overflow(void **state) {
    enum { SIZE = 32, CELLS = 8 * BLOCK_TOKENS, TOKENS = 32 };
    static float elements[SIZE * CELLS];
    static char rows[CELLS * sizeof(Block_q8_0)];
    static float out[SIZE * TOKENS];
    for (size_t i = 0; i < COUNT(elements); i++)
        elements[i] = -127 * 0x1.02p-7F;
    Kernels kernels;
    for (size_t isa = 0; isa_name(isa); isa++) {
        if (!kernels_select(&kernels, isa_name(isa), &(Error){0})) continue;
        write_elements(&kernels, type_of(TYPE_Q8_0), elements, COUNT(elements), rows);
        Strided cache = {.type = type_of(TYPE_Q8_0),
                         .data = rows,
                         .shape = {SIZE, CELLS, 1, 1},
                         .strides = {sizeof(Block_q8_0), sizeof(Block_q8_0), 0, BLOCK_TOKENS * sizeof(Block_q8_0)}};
        Attention a = {.q = {.type = type_of(TYPE_F32),
                             .data = (char *)elements,
                             .shape = {SIZE, TOKENS, 1, 1},
                             .strides = {sizeof(float), SIZE * sizeof(float)}},
                       .k = cache,
                       .v = cache,
                       .params.scale = 1,
                       .out = out,
                       .rule = &(MaskRule){0},
                       .blocks = (const int32_t[]){0, 1, 2, 3, 4, 5, 6, 7},
                       .allows_integers = true};
        assert_true(attention_run(&a, 1, &kernels, &(Team){.threads = 1}, exact_scratch, &(Error){0}));
        assert_true(relative_squared_error(out, elements, COUNT(out)) < 1e-6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_token_has_the_same_bits_in_any_short_step),
        cmocka_unit_test(test_a_later_token_changes_no_bit),
        cmocka_unit_test(test_long_steps_and_integers_agree_with_single_steps_in_floats),
        cmocka_unit_test(test_the_largest_integer_sums_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
