/* Attention in each instruction set against plain C, which answers to ggml in the end-to-end tests. Every tensor ends
 * where its allocation does, so that ASan sees a kernel that goes too far. */
#include <math.h>
#include <stdlib.h>

#include "packed/attention.h"
#include "support.h"

static unsigned short seed[3];
static Kernels plain;

static size_t below(size_t limit) { return (size_t)nrand48(seed) % limit; }

/* With `hides`, a mask: each row sees one stretch, which in half of all masks has no biases. */
static Strided random_tensor(uint32_t type_id, const size_t shape[4], bool transposed, bool hides) {
    const Type *type = type_of(type_id);
    size_t row = type_bytes(type, shape[0]), matrix = row * shape[1], biased = below(2);
    Strided x = {type,
                 malloc(matrix * shape[2] * shape[3]),
                 {shape[0], shape[1], shape[2], shape[3]},
                 {type->block_bytes * (transposed ? shape[1] : 1), transposed ? type->block_bytes : row, matrix,
                  matrix * shape[2]}};
    float *values = malloc(strided_count(&x) * sizeof *values);
    assert_true(x.data && values);
    for (size_t at = 0; at < strided_count(&x); at += shape[0]) {
        size_t first = below(2) * below(shape[0]), end = shape[0] - below(2) * below(shape[0]);
        for (size_t i = 0; i < shape[0]; i++) {
            float value = (float)erand48(seed) * 4 - 2;
            values[at + i] = !hides ? value : i < first || i >= end ? -INFINITY : value * (float)biased;
        }
    }
    assert_true(strided_store(&plain, &(Team){.threads = 1}, &x, &(Strided){0}, values, &(Error){0}));
    free(values);
    return x;
}

static Attention random_attention(void) {
    static const uint32_t types[] = {TYPE_F16, TYPE_F32, TYPE_Q8_0};
    uint32_t type = types[below(COUNT(types))];
    size_t step = type == TYPE_Q8_0 ? 32
                  : below(2)        ? 16
                                    : 5,
           key = step * (1 + below(5)), value = step * (1 + below(5));
    size_t shared = 1 + below(2), heads = shared * (1 + below(5)), streams = 1 + below(2);
    size_t tokens = 1 + below(2) * below(30), cells = below(2) ? 64 * (1 + below(6)) : 1 + below(300);
    Attention a = {.params = {0.2F, 8 * (float)below(2), 3 * (float)below(2)}};
    a.q = random_tensor(TYPE_F32, (size_t[]){key, tokens, heads, streams}, false, false);
    a.k = random_tensor(type, (size_t[]){key, cells, shared, streams}, false, false);
    a.v = random_tensor(type, (size_t[]){value, cells, shared, streams}, type != TYPE_Q8_0 && below(2), false);
    a.mask = random_tensor(types[below(2)], (size_t[]){cells, tokens, 1, streams}, false, true);
    if (below(2)) a.sinks = random_tensor(TYPE_F32, (size_t[]){heads, 1, 1, 1}, false, false);
    return a;
}

static size_t result_count(const Attention *a) { return strided_count(&a->q) / a->q.shape[0] * a->v.shape[0]; }

static float *result_with(Attention a, const Kernels *kernels, int threads) {
    Team team = team_of_new_threads(threads);
    void *scratch = malloc(attention_scratch_bytes(&a, kernels, &team));
    a.out = malloc(result_count(&a) * sizeof *a.out);
    assert_true(scratch && a.out && attention_run(&a, kernels, &team, scratch, &(Error){0}));
    free(scratch);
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
        void *memory[] = {expected, a.q.data, a.k.data, a.v.data, a.mask.data, a.sinks.data};
        for (size_t i = 0; i < COUNT(memory); i++) free(memory[i]);
    }
}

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

int main(void) {
    kernels_select(&plain, isa_name(0), &(Error){0});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_instruction_set_and_thread_count_agrees_with_plain_c),
        cmocka_unit_test(test_halves_are_rounded_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
