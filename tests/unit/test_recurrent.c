/* Recurrent layers in each instruction set against plain C, which answers to ggml in the end-to-end tests.
 *
 * Plain C takes all tokens at once, into a second state. The others take them in two calls, on threads, and the second
 * call works in place. Every array ends where its allocation does, so that ASan sees a kernel that goes too far. */
#include <math.h>
#include <stdlib.h>

#include "kernels/kernels.h"
#include "ops/recurrent.h"
#include "support.h"

enum { ROUNDS = 60 };

static unsigned short seed[3];
static Kernels plain;
static const Team alone = {.threads = 1};

static float *arrays[16];
static size_t array_count;

static size_t below(size_t limit) { return (size_t)nrand48(seed) % limit; }

static float *random_floats(size_t count, float least, float most) {
    float *x = malloc(MAX(count * sizeof *x, 1));
    assert_non_null(x);
    for (size_t i = 0; i < count; i++)
        x[i] = least + (most - least) * (float)erand48(seed);
    arrays[array_count++] = x;
    return x;
}

static void free_arrays(void) {
    while (array_count)
        free(arrays[--array_count]);
}

static void assert_close(const float *actual, const float *expected, size_t count) {
    float largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, fabsf(expected[i]));
    for (size_t i = 0; i < count; i++)
        assert_true(fabsf(actual[i] - expected[i]) <= 1e-5F * largest);
}

static void check_delta_net(const Kernels *kernels, const Team *team) {
    DeltaNet whole = {.tokens = below(12)};
    whole.key_heads = 1 + below(2);
    whole.heads = whole.key_heads * (1 + below(3));
    whole.key_size = 1 + below(70);
    whole.value_size = 1 + below(70);
    whole.decay_for_each_key = below(2);
    size_t decays = whole.heads * (whole.decay_for_each_key ? whole.key_size : 1);
    size_t keys = whole.key_heads * whole.key_size;
    size_t values = whole.heads * whole.value_size;
    size_t states = values * whole.key_size;
    whole.q = random_floats(whole.tokens * keys, -1, 1);
    whole.k = random_floats(whole.tokens * keys, -0.2F, 0.2F);
    whole.v = random_floats(whole.tokens * values, -1, 1);
    whole.log_decays = random_floats(whole.tokens * decays, -1, 0);
    whole.rates = random_floats(whole.tokens * whole.heads, 0, 1);
    whole.state = random_floats(states, -1, 1);
    whole.next_state = random_floats(states, -1, 1);
    whole.out = random_floats(whole.tokens * values, -1, 1);
    delta_net_run(&whole, &plain, &alone);

    DeltaNet front = whole;
    front.tokens = below(whole.tokens + 1);
    front.next_state = random_floats(states, -1, 1);
    front.out = random_floats(whole.tokens * values, -1, 1);
    delta_net_run(&front, kernels, team);

    DeltaNet back = front;
    back.tokens = whole.tokens - front.tokens;
    back.q += front.tokens * keys;
    back.k += front.tokens * keys;
    back.v += front.tokens * values;
    back.log_decays += front.tokens * decays;
    back.rates += front.tokens * whole.heads;
    back.out += front.tokens * values;
    back.state = front.next_state;
    delta_net_run(&back, kernels, team);

    assert_close(front.out, whole.out, whole.tokens * values);
    assert_close(back.next_state, whole.next_state, states);
}

static void check_wkv7(const Kernels *kernels, const Team *team) {
    Wkv7 whole = {.tokens = below(12)};
    whole.heads = 1 + below(3);
    whole.size = 1 + below(70);
    size_t width = whole.heads * whole.size;
    size_t states = width * whole.size;
    whole.r = random_floats(whole.tokens * width, -1, 1);
    whole.decays = random_floats(whole.tokens * width, 0.5F, 1);
    whole.k = random_floats(whole.tokens * width, -1, 1);
    whole.v = random_floats(whole.tokens * width, -1, 1);
    whole.a = random_floats(whole.tokens * width, -0.2F, 0.2F);
    whole.b = random_floats(whole.tokens * width, -0.2F, 0.2F);
    whole.state = random_floats(states, -1, 1);
    whole.next_state = random_floats(states, -1, 1);
    whole.out = random_floats(whole.tokens * width, -1, 1);
    wkv7_run(&whole, &plain, &alone);

    Wkv7 front = whole;
    front.tokens = below(whole.tokens + 1);
    front.next_state = random_floats(states, -1, 1);
    front.out = random_floats(whole.tokens * width, -1, 1);
    wkv7_run(&front, kernels, team);

    Wkv7 back = front;
    size_t done = front.tokens * width;
    back.tokens = whole.tokens - front.tokens;
    back.r += done;
    back.decays += done;
    back.k += done;
    back.v += done;
    back.a += done;
    back.b += done;
    back.out += done;
    back.state = front.next_state;
    wkv7_run(&back, kernels, team);

    assert_close(front.out, whole.out, whole.tokens * width);
    assert_close(back.next_state, whole.next_state, states);
}

static void check_linear_attention(const Kernels *kernels, const Team *team) {
    LinearAttention whole = {.tokens = below(12), .scale = 0.7F};
    whole.heads = 1 + below(3);
    whole.size = 1 + below(70);
    size_t width = whole.heads * whole.size;
    size_t states = width * whole.size;
    whole.q = random_floats(whole.tokens * width, -1, 1);
    whole.k = random_floats(whole.tokens * width, -1, 1);
    whole.v = random_floats(whole.tokens * width, -1, 1);
    whole.decays = random_floats(whole.tokens * width, 0, 1);
    if (below(2)) whole.bonus = random_floats(width, -1, 1);
    whole.state = random_floats(states, -1, 1);
    whole.next_state = random_floats(states, -1, 1);
    whole.out = random_floats(whole.tokens * width, -1, 1);
    linear_attention_run(&whole, &plain, &alone);

    LinearAttention front = whole;
    front.tokens = below(whole.tokens + 1);
    front.next_state = random_floats(states, -1, 1);
    front.out = random_floats(whole.tokens * width, -1, 1);
    linear_attention_run(&front, kernels, team);

    LinearAttention back = front;
    size_t done = front.tokens * width;
    back.tokens = whole.tokens - front.tokens;
    back.q += done;
    back.k += done;
    back.v += done;
    back.decays += done;
    back.out += done;
    back.state = front.next_state;
    linear_attention_run(&back, kernels, team);

    assert_close(front.out, whole.out, whole.tokens * width);
    assert_close(back.next_state, whole.next_state, states);
}

static void check_selective_scan(const Kernels *kernels, const Team *team) {
    SelectiveScan whole = {.tokens = below(12)};
    whole.decay_for_each_state = below(2);
    whole.groups = 1 + below(3);
    whole.head_size = below(2) ? 1 : 1 + below(40);
    whole.heads = whole.groups * (1 + below(whole.head_size == 1 ? 70 : 4));
    whole.state_size = 1 + below(40);
    size_t rows = whole.heads * whole.head_size;
    size_t selectors = whole.groups * whole.state_size;
    size_t states = rows * whole.state_size;
    whole.x = random_floats(whole.tokens * rows, -1, 1);
    whole.dt = random_floats(whole.tokens * whole.heads, -30, 30);
    whole.a = random_floats(whole.heads * (whole.decay_for_each_state ? whole.state_size : 1), -4, 0);
    whole.b = random_floats(whole.tokens * selectors, -1, 1);
    whole.c = random_floats(whole.tokens * selectors, -1, 1);
    whole.state = random_floats(states, -1, 1);
    whole.next_state = random_floats(states, -1, 1);
    whole.out = random_floats(whole.tokens * rows, -1, 1);
    selective_scan_run(&whole, &plain, &alone);

    SelectiveScan front = whole;
    front.tokens = below(whole.tokens + 1);
    front.next_state = random_floats(states, -1, 1);
    front.out = random_floats(whole.tokens * rows, -1, 1);
    selective_scan_run(&front, kernels, team);

    SelectiveScan back = front;
    back.tokens = whole.tokens - front.tokens;
    back.x += front.tokens * rows;
    back.dt += front.tokens * whole.heads;
    back.b += front.tokens * selectors;
    back.c += front.tokens * selectors;
    back.out += front.tokens * rows;
    back.state = front.next_state;
    selective_scan_run(&back, kernels, team);

    assert_close(front.out, whole.out, whole.tokens * rows);
    assert_close(back.next_state, whole.next_state, states);
}

static void check_convolution(const Kernels *kernels, const Team *team) {
    Convolution whole = {.tokens = below(12)};
    whole.channels = 1 + below(2500);
    whole.length = 1 + below(11);
    size_t states = (whole.length - 1) * whole.channels;
    whole.x = random_floats(whole.tokens * whole.channels, -1, 1);
    whole.filters = random_floats(whole.channels * whole.length, -1, 1);
    if (below(2)) whole.biases = random_floats(whole.channels, -1, 1);
    whole.state = random_floats(states, -1, 1);
    whole.next_state = random_floats(states, -1, 1);
    whole.out = random_floats(whole.tokens * whole.channels, -1, 1);
    convolution_run(&whole, &alone);

    Convolution front = whole;
    front.tokens = below(whole.tokens + 1);
    front.next_state = random_floats(states, -1, 1);
    front.out = random_floats(whole.tokens * whole.channels, -1, 1);
    convolution_run(&front, team);

    Convolution back = front;
    back.tokens = whole.tokens - front.tokens;
    back.x += front.tokens * whole.channels;
    back.out += front.tokens * whole.channels;
    back.state = front.next_state;
    convolution_run(&back, team);

    assert_close(front.out, whole.out, whole.tokens * whole.channels);
    assert_close(back.next_state, whole.next_state, states);
}

static void in_each_instruction_set(void (*check)(const Kernels *kernels, const Team *team)) {
    Team team = team_of_new_threads(2);
    assert_true(kernels_select(&plain, isa_name(0), &(Error){0}));
    for (size_t i = 0; isa_name(i); i++) {
        Kernels kernels;
        if (!kernels_select(&kernels, isa_name(i), &(Error){0})) continue;
        for (int round = 0; round < ROUNDS; round++) {
            check(&kernels, &team);
            free_arrays();
        }
    }
}

static void delta_nets_agree(void **state) { in_each_instruction_set(check_delta_net); }
static void wkv7s_agree(void **state) { in_each_instruction_set(check_wkv7); }
static void linear_attentions_agree(void **state) { in_each_instruction_set(check_linear_attention); }
static void selective_scans_agree(void **state) { in_each_instruction_set(check_selective_scan); }
static void convolutions_agree(void **state) { in_each_instruction_set(check_convolution); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(delta_nets_agree),        cmocka_unit_test(wkv7s_agree),
        cmocka_unit_test(linear_attentions_agree), cmocka_unit_test(selective_scans_agree),
        cmocka_unit_test(convolutions_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
