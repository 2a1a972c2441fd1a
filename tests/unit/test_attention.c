/* Attention in each instruction set against plain C, which answers to ggml in the end-to-end tests. Every tensor ends
 * where its allocation does, so that ASan sees a kernel that goes too far. */
#include <math.h>
#include <stdlib.h>

#include "kernels/finite.h"
#include "ops/attention/attention.h"
#include "ops/attention/hadamard.h"
#include "support.h"

static unsigned short seed[3];
static Kernels plain;

static size_t below(size_t limit) { return (size_t)nrand48(seed) % limit; }

/* With `hides`, a mask: each row sees one stretch, which in half of all masks has no biases. */
static Strided random_tensor(uint32_t type_id, const size_t shape[4], bool transposed, bool hides) {
    const Type *type = type_of(type_id);
    size_t row = type_bytes(type, shape[0]);
    size_t matrix = row * shape[1];
    size_t biased = below(2);
    Strided x = {.type = type,
                 .data = malloc(matrix * shape[2] * shape[3]),
                 .shape = {shape[0], shape[1], shape[2], shape[3]},
                 .strides = {type->block_bytes, row, matrix, matrix * shape[2]}};
    if (transposed) {
        x.strides[0] = type->block_bytes * shape[1];
        x.strides[1] = type->block_bytes;
    }
    float *values = malloc(strided_count(&x) * sizeof *values);
    assert_true(x.data && values);
    for (size_t at = 0; at < strided_count(&x); at += shape[0]) {
        size_t first = below(2) * below(shape[0]), end = shape[0] - below(2) * below(shape[0]);
        for (size_t i = 0; i < shape[0]; i++) {
            float value = (float)erand48(seed) * 4 - 2;
            if (hides) value = i < first || i >= end ? -INFINITY : value * (float)biased;
            values[at + i] = value;
        }
    }
    assert_true(strided_store(&plain, &(Team){.threads = 1}, &x, &(Strided){0}, values, &(Error){0}));
    free(values);
    return x;
}

static Attention random_attention(void) {
    static const uint32_t types[] = {TYPE_F16, TYPE_F32, TYPE_BF16, TYPE_Q8_0, TYPE_Q4_0};
    uint32_t type = types[below(COUNT(types))];
    bool is_quantized = type_of(type)->bits;
    size_t step = below(2) ? 16 : 5;
    if (is_quantized) step = 32;
    size_t key = step * (1 + below(5)), value = step * (1 + below(5));
    size_t shared = 1 + below(2), heads = shared * (1 + below(5)), streams = 1 + below(2);
    size_t tokens = 1 + below(2) * below(30), cells = below(2) ? 64 * (1 + below(6)) : 1 + below(300);
    Attention a = {.params = {0.2F, 8 * (float)below(2), 3 * (float)below(2)}};
    a.q = random_tensor(TYPE_F32, (size_t[]){key, tokens, heads, streams}, false, false);
    a.k = random_tensor(type, (size_t[]){key, cells, shared, streams}, false, false);
    a.v = random_tensor(type, (size_t[]){value, cells, shared, streams}, !is_quantized && below(2), false);
    a.mask = random_tensor(types[below(2)], (size_t[]){cells, tokens, 1, streams}, false, true);
    if (below(2)) a.sinks = random_tensor(TYPE_F32, (size_t[]){heads, 1, 1, 1}, false, false);
    return a;
}

static void free_attention(const Attention *a) {
    void *memory[] = {a->q.data, a->k.data, a->v.data, a->mask.data, a->sinks.data};
    for (size_t i = 0; i < COUNT(memory); i++)
        free(memory[i]);
}

static size_t result_count(const Attention *a) { return strided_count(&a->q) / a->q.shape[0] * a->v.shape[0]; }

static float *result_with(Attention a, const Kernels *kernels, int threads) {
    Team team = team_of_new_threads(threads);
    a.out = malloc(result_count(&a) * sizeof *a.out);
    assert_non_null(a.out);
    assert_true(attention_run(&a, 1, kernels, &team, exact_scratch, &(Error){0}));
    return a.out;
}

static void test_every_instruction_set_and_thread_count_agrees_with_plain_c(void **state) {
    for (int round = 0; round < 60; round++) {
        Attention a = random_attention();
        float *expected = result_with(a, &plain, 1);
        Kernels kernels;
        for (size_t isa = 0; isa_name(isa); isa++) {
            if (!kernels_select(&kernels, isa_name(isa), &(Error){0})) continue;
            float *actual = result_with(a, &kernels, 2 + round % 4);
            for (size_t i = 0; i < result_count(&a); i++)
                if (!(fabsf(actual[i] - expected[i]) <= 2e-5F)) {
                    print_error("%s gives %g for %g, in round %d\n", kernels.name, actual[i], expected[i], round);
                    _fail(__FILE__, __LINE__);
                }
            free(actual);
        }
        free(expected);
        free_attention(&a);
    }
}

/* ---- Cells that are not finite ---- */

static char *bias_at(const Attention *a, size_t cell, size_t token, size_t stream) {
    return strided_row(&a->mask, token, 0, stream) + cell * a->mask.strides[0];
}

static bool sees(const Attention *a, size_t cell, size_t token, size_t stream) {
    float bias;
    read_floats(&plain, a->mask.type, bias_at(a, cell, token, stream), 0, 1, &bias);
    return bias != -INFINITY;
}

static void store(const Strided *x, const float *values) {
    assert_true(strided_store(&plain, &(Team){.threads = 1}, x, &(Strided){0}, values, &(Error){0}));
}

/* From most tokens, so that the cell also lies amid others that are seen. */
static void hide(const Attention *a, size_t cell) {
    for (size_t token = 0; token < a->q.shape[1]; token++) {
        Strided bias = {.type = a->mask.type, .data = bias_at(a, cell, token, 0), .shape = {1, 1, 1, 1}};
        if (below(4)) store(&bias, &(float){-INFINITY});
    }
}

typedef enum { SPOIL_NAN, SPOIL_INFINITY, SPOIL_STALE_BYTES, SPOIL_KINDS } Spoil;

/* In every head of the first stream. A block of a quantized type starts with its f16 scale. */
static void spoil(const Strided *cache, size_t cell, Spoil how) {
    const Type *type = cache->type;
    for (size_t head = 0; head < cache->shape[2]; head++) {
        for (size_t i = 0; i < cache->shape[0] / type->block_weights; i++) {
            char *block = strided_row(cache, cell, head, 0) + i * cache->strides[0];
            for (size_t at = 0; at < type->block_bytes; at++)
                block[at] = (char)below(256);
            Strided first = {.type = type->bits ? type_of(TYPE_F16) : type, .data = block, .shape = {1, 1, 1, 1}};
            if (how == SPOIL_NAN) store(&first, &(float){NAN});
            if (how == SPOIL_INFINITY) store(&first, &(float){INFINITY});
        }
    }
}

/* Each query that does not see the cell must keep its very bits, and one that sees a NaN must not hide that. */
static void check_spoilt_cell(const Kernels *kernels, int threads, bool in_keys, Spoil how) {
    Attention a = random_attention();
    size_t cell = below(a.k.shape[1]), tokens = a.q.shape[1], size = a.v.shape[0] * a.q.shape[2];
    hide(&a, cell);
    float *clean = result_with(a, kernels, threads);
    spoil(in_keys ? &a.k : &a.v, cell, how);
    float *actual = result_with(a, kernels, threads);
    for (size_t row = 0; row < tokens * a.q.shape[3]; row++) {
        bool is_seen = row < tokens && sees(&a, cell, row, 0);
        if (!is_seen) assert_memory_equal(actual + row * size, clean + row * size, size * sizeof *clean);
        if (is_seen && how == SPOIL_NAN) assert_false(all_finite(actual + row * size, size));
    }
    free(clean);
    free(actual);
    free_attention(&a);
}

static void check_spoilt_cells(bool in_keys) {
    Kernels kernels;
    for (size_t isa = 0; isa_name(isa); isa++) {
        if (!kernels_select(&kernels, isa_name(isa), &(Error){0})) continue;
        for (int round = 0; round < 90; round++)
            check_spoilt_cell(&kernels, 1 + round % 2, in_keys, (Spoil)(round % SPOIL_KINDS));
    }
}

static void test_a_masked_key_has_no_effect(void **state) { check_spoilt_cells(true); }
static void test_a_masked_value_has_no_effect(void **state) { check_spoilt_cells(false); }

/* ---- Storing ---- */

static void test_halves_are_rounded_alike(void **state) {
    const float x[] = {0, -0.0F, 1, 1 + 0x1p-11F, 1 + 0x3p-11F, 65504, 65520, -1e9F, 0x1p-25F, 0x3p-25F, -INFINITY};
    const uint16_t expected[] = {0, 0x8000, 0x3c00, 0x3c00, 0x3c02, 0x7bff, 0x7c00, 0xfc00, 0, 2, 0xfc00};
    Kernels kernels;
    for (size_t isa = 0; isa_name(isa); isa++) {
        if (!kernels_select(&kernels, isa_name(isa), &(Error){0})) continue;
        uint16_t halves[COUNT(x)];
        kernels.attention.narrow(x, COUNT(x), halves);
        assert_memory_equal(halves, expected, sizeof expected);
    }
}

/* Plain C answers to ggml. The blocks have a tie for the furthest value, only zeroes, and a scale that underflows. */
static void test_blocks_are_quantized_alike(void **state) {
    enum { BLOCKS = 40 };
    float x[BLOCKS][RUN] = {{1, -3, 3}, {-0.0F}, {1e-40F}};
    for (size_t block = 3; block < BLOCKS; block++) {
        for (size_t i = 0; i < RUN; i++)
            x[block][i] = (float)below(255) / 2 - 63.5F;
    }
    static const uint32_t types[] = {TYPE_Q8_0, TYPE_Q4_0};
    Kernels kernels;
    for (size_t isa = 0; isa_name(isa); isa++) {
        if (!kernels_select(&kernels, isa_name(isa), &(Error){0})) continue;
        for (size_t i = 0; i < COUNT(types); i++) {
            const Type *type = type_of(types[i]);
            char expected[sizeof x];
            char actual[sizeof x];
            plain.attention.quantize(type, (const float *)x, BLOCKS * RUN, expected);
            kernels.attention.quantize(type, (const float *)x, BLOCKS * RUN, actual);
            assert_memory_equal(actual, expected, BLOCKS * type->block_bytes);
        }
    }
}

/* Element (i, j) of Sylvester's matrix is negative where i and j share an odd number of bits. */
static void test_the_rotation_is_hadamards(void **state) {
    Kernels kernels;
    for (size_t isa = 0; isa_name(isa); isa++) {
        if (!kernels_select(&kernels, isa_name(isa), &(Error){0})) continue;
        for (size_t width = RUN; width <= WIDEST_ROTATION; width *= 2) {
            float x[2 * WIDEST_ROTATION] = {0};
            size_t ones[2] = {below(width), width - 1};
            x[ones[0]] = 1;
            x[width + ones[1]] = 1;
            kernels.attention.rotate(x, 2 * width, width, x);
            for (size_t i = 0; i < 2 * width; i++) {
                float sign = __builtin_parityl(i % width & ones[i / width]) ? -1 : 1;
                assert_true(fabsf(x[i] * sqrtf((float)width) - sign) < 1e-6F);
            }
        }
    }
}

int main(void) {
    kernels_select(&plain, isa_name(0), &(Error){0});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_instruction_set_and_thread_count_agrees_with_plain_c),
        cmocka_unit_test(test_a_masked_key_has_no_effect),
        cmocka_unit_test(test_a_masked_value_has_no_effect),
        cmocka_unit_test(test_halves_are_rounded_alike),
        cmocka_unit_test(test_blocks_are_quantized_alike),
        cmocka_unit_test(test_the_rotation_is_hadamards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
