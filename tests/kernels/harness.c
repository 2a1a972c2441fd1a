/* Checks every kernel of every instruction set against plain C, and with --time says how fast each is.
 *
 *   kernel_harness [--time] [SEED]
 *
 * Inputs end where their allocation ends, so that under ASan a kernel that reads or writes too far is caught.
 * The plain C kernels answer to ggml, in the end-to-end tests. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernels/kernels.h"

enum { TOKENS = 16, TILE_REUSE = PANEL_ROWS * TOKENS, DOT_ROWS = 7, MOST_CHUNKS = 6 };

/* The inputs of one trial, and room for what any kernel gives. */
typedef struct {
    const Type *type;
    size_t count;    /* weights in a row */
    uint8_t *blocks; /* DOT_ROWS rows */
    float *x;        /* TOKENS rows of `count` */
    FloatSpan float_rows[PANEL_ROWS], float_tokens[TOKENS];
    Unpacked rows[PANEL_ROWS];
    Int8Span tokens[2][2][TOKENS]; /* [biased][wide], where rows that are not whole chunks are never wide */
} Trial;

typedef union {
    Unpacked unpacked;
    Int8Span span;
    PanelSums sums[TOKENS];
    float floats[3 * SPAN];
} Output;

static Kernels plain;

typedef enum { ANY_TYPE, ALL_TYPES, FLOAT_TYPES, QUANT_TYPES, CHUNK_TYPES } Scope;

typedef struct {
    const char *name;
    Scope scope;
    size_t longest, reuse; /* the most weights in a row, and how often each is used */
    double tolerance;      /* relative to the largest result; 0 to compare bytes */
    void (*run)(const Kernels *k, const Trial *t, Output *out);
} Case;

static void run_widen(const Kernels *k, const Trial *t, Output *out) {
    k->widen[t->type->id](t->blocks, t->count, out->floats);
}
static void run_unpack(const Kernels *k, const Trial *t, Output *out) {
    k->unpack[t->type->id](t->blocks, t->count, &out->unpacked);
}
static void run_dequantize(const Kernels *k, const Trial *t, Output *out) {
    k->dequantize(t->type, t->rows, t->count, out->floats);
}
static void run_quantize(const Kernels *k, const Trial *t, Output *out) {
    k->quantize(t->x, t->count, (Int8Form){.biased = t->count / RUN % 2}, &out->span);
}
static void run_quantize_wide(const Kernels *k, const Trial *t, Output *out) {
    k->quantize(t->x, t->count / CHUNK * CHUNK, (Int8Form){.biased = t->count % 2, .wide = true}, &out->span);
}
static void multiply_many(const Kernels *k, const Trial *t, bool wide, Output *out) {
    static Panel panel;
    k->pack(t->type, t->rows, t->count, &panel);
    k->tile(t->type, &panel, t->count, t->tokens[k->tile_form.biased][wide], TOKENS, out->sums);
}
static void run_tile(const Kernels *k, const Trial *t, Output *out) { multiply_many(k, t, false, out); }
static void run_tile_wide(const Kernels *k, const Trial *t, Output *out) { multiply_many(k, t, true, out); }
static uint16_t bf16_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* Leaves pairs of bf16, or if not `in_pairs`, the floats of those. */
static void round_span(const FloatSpan *in, size_t count, bool in_pairs, FloatSpan *out) {
    uint16_t rounded[SPAN];
    for (size_t i = 0; i < count; i++)
        rounded[i] = bf16_of(in->words[i]);
    if (in_pairs)
        memcpy(out->words, rounded, count * sizeof *rounded);
    else
        plain.widen[TYPE_BF16](rounded, count, out->words);
}

/* An instruction set without this tile gives the f32 one the same numbers. */
static void run_tile_bf16(const Kernels *k, const Trial *t, Output *out) {
    static FloatSpan rows[PANEL_ROWS], x[TOKENS];
    static FloatPanel panel;
    size_t count = t->count / 2 * 2;
    size_t words = k->tile_bf16 ? count / 2 : count;
    for (size_t r = 0; r < PANEL_ROWS; r++)
        round_span(&t->float_rows[r], count, k->tile_bf16, &rows[r]);
    for (size_t token = 0; token < TOKENS; token++) {
        if (k->tile_bf16)
            k->round_to_bf16(t->x + token * t->count, count, &x[token]);
        else
            round_span(&t->float_tokens[token], count, false, &x[token]);
    }
    for (size_t top = 0; top < PANEL_ROWS; top += PACK_ROWS)
        k->pack_floats(&rows[top], sizeof(FloatSpan), words, top, &panel);
    FloatTile *tile = k->tile_bf16 ? k->tile_bf16 : k->tile_f32;
    tile(&panel, words, x, TOKENS, out->sums);
}

static void run_tile_f32(const Kernels *k, const Trial *t, Output *out) {
    static FloatPanel panel;
    for (size_t top = 0; top < PANEL_ROWS; top += PACK_ROWS)
        k->pack_floats(&t->float_rows[top], sizeof(FloatSpan), t->count, top, &panel);
    k->tile_f32(&panel, t->count, t->float_tokens, TOKENS, out->sums);
}
static const float *last_row(const Trial *t) { return t->x + t->count * (TOKENS - 1); }

static void run_swiglu(const Kernels *k, const Trial *t, Output *out) {
    k->rows.swiglu(t->x, last_row(t), t->count, out->floats);
}
static void run_swiglu_oai(const Kernels *k, const Trial *t, Output *out) {
    k->rows.swiglu_oai(t->x, last_row(t), t->count, 1.702F, 7, out->floats);
}
static void run_functions(const Kernels *k, const Trial *t, Output *out) {
    for (size_t i = 0; i < FUNCTION_EXP; i++)
        k->rows.function[i](last_row(t), t->count, out->floats + i * t->count);
}
/* By itself, as its largest results would hide the errors of the others. */
static void run_exp(const Kernels *k, const Trial *t, Output *out) {
    plain.rows.with_number[ARITHMETIC_MUL](last_row(t), 0.25F, t->count, out->floats);
    k->rows.function[FUNCTION_EXP](out->floats, t->count, out->floats);
}
static void run_norms(const Kernels *k, const Trial *t, Output *out) {
    k->rows.rms_norm(last_row(t), t->count, 1e-5F, out->floats);
    k->rows.layer_norm(last_row(t), t->count, 1, out->floats + t->count);
    k->rows.softmax(last_row(t), t->count, out->floats + 2 * t->count);
}
static void run_rope(const Kernels *k, const Trial *t, Output *out) {
    Angles angles = {.cos = t->x, .sin = t->x + t->count, .pairs = t->count / 2};
    k->rows.rope_halves(last_row(t), angles, out->floats);
    k->rows.rope_neighbours(last_row(t), angles, out->floats + t->count);
}
/* Five rows are a pass of four and one more. The count picks one of the three forms. */
static void run_delta_step(const Kernels *k, const Trial *t, Output *out) {
    enum { ROWS = 5 };
    StateStrip strip = {.rows = ROWS, .size = t->count, .from = t->x, .to = out->floats + ROWS + ROWS};
    DeltaStep step = {.q = t->float_rows[0].words,
                      .k = t->float_rows[1].words,
                      .next_k = t->float_rows[2].words,
                      .decay = 0.9F,
                      .changes = {1, -2, 3, -4, 5}};
    if (t->count % 3 > 0) step.decays = t->float_rows[3].words;
    if (t->count % 3 > 1) step.b = t->float_rows[4].words;
    k->recurrent.recall(&strip, step.k, step.recalled);
    k->recurrent.delta_step(&strip, &step);
    memcpy(out->floats, step.out, ROWS * sizeof(float));
    memcpy(out->floats + ROWS, step.recalled, ROWS * sizeof(float));
}
static void run_linear_attention(const Kernels *k, const Trial *t, Output *out) {
    LinearAttentionStep step = {.size = (size_t)sqrt((double)t->count),
                                .from = last_row(t),
                                .q = t->float_rows[0].words,
                                .k = t->float_rows[1].words,
                                .v = t->x,
                                .decays = t->float_rows[2].words,
                                .bonus = t->count % 2 ? t->float_rows[3].words : NULL,
                                .scale = 0.5F,
                                .to = out->floats,
                                .out = out->floats + t->count};
    k->recurrent.linear_attention_step(&step);
}
static void run_weighted_sum(const Kernels *k, const Trial *t, Output *out) {
    k->rows.weighted_sum(t->x, t->float_rows->words, TOKENS, t->count, out->floats);
    out->floats[t->count] = 10;
}

/* Gives `tokens` rows of results, from token `first` on. Plain C has no dots of its own for float weights. */
static void multiply_few(const Kernels *k, const Trial *t, size_t first, size_t tokens, float *out) {
    static Int8Chunk chunks[MOST_CHUNKS * TOKENS];
    DotJob job = {.kernels = k,
                  .weights = {.type = t->type, .data = t->blocks, .width = t->count, .height = DOT_ROWS},
                  .tokens = tokens,
                  .chunks = chunks,
                  .x = t->x + first * t->count,
                  .x_stride = t->count,
                  .out = out,
                  .out_stride = DOT_ROWS};
    for (size_t token = 0; token < tokens; token++) {
        const float *x = job.x + token * t->count;
        if (t->type->bits) {
            for (size_t at = 0; at < t->count; at += CHUNK)
                quantize_chunk(k, x + at, MIN(t->count - at, CHUNK), &chunks[at / CHUNK * tokens + token]);
        } else if (!k->dots[t->type->id]) {
            for (size_t r = 0; r < DOT_ROWS; r++) {
                float row[MOST_CHUNKS * CHUNK];
                expand_weights(k, t->type, matrix_at(&job.weights, r, 0), t->count, row);
                out[token * DOT_ROWS + r] = k->dot_f32(row, x, t->count);
            }
        }
    }
    if (k->dots[t->type->id]) k->dots[t->type->id](&job);
}

/* A sum may cancel to nearly nothing, so this and run_dot_f32 also give the size of its terms to measure it by. */
static void run_dots(const Kernels *k, const Trial *t, Output *out) {
    out->floats[0] = 1e4F;
    multiply_few(k, t, 0, TOKENS, out->floats + 1);
}

/* Gives whether each token's results alone are those in company, to the bit. Plain C must say so too. */
static void run_dots_alone(const Kernels *k, const Trial *t, Output *out) {
    float together[TOKENS][DOT_ROWS];
    multiply_few(k, t, 0, TOKENS, *together);
    for (size_t token = 0; token < TOKENS; token++) {
        float alone[DOT_ROWS];
        multiply_few(k, t, token, 1, alone);
        out->floats[token] = memcmp(alone, together[token], sizeof alone) ? NAN : 1;
    }
}

static void run_dot_f32(const Kernels *k, const Trial *t, Output *out) {
    out->floats[0] = k->dot_f32(t->x, t->x + t->count * (TOKENS - 1), t->count);
    out->floats[1] = 1e4F;
}

static const Case cases[] = {
    /* name, scope, longest, reuse, tolerance, run */
    {"widen", FLOAT_TYPES, SPAN, 1, 0, run_widen},
    {"unpack", QUANT_TYPES, SPAN, 1, 0, run_unpack},
    {"dequantize", QUANT_TYPES, SPAN, 1, 0, run_dequantize},
    {"dots", ALL_TYPES, (size_t)MOST_CHUNKS *CHUNK, (size_t)DOT_ROWS *TOKENS, 2e-5, run_dots},
    {"dots_alone", ALL_TYPES, (size_t)2 * CHUNK, (size_t)2 * DOT_ROWS *TOKENS, 1e-9, run_dots_alone},
    {"dots_short", FLOAT_TYPES, RUN * 2, (size_t)DOT_ROWS *TOKENS, 2e-5, run_dots},
    {"short_alone", FLOAT_TYPES, RUN * 2, (size_t)2 * DOT_ROWS *TOKENS, 1e-9, run_dots_alone},
    {"tile", QUANT_TYPES, SPAN, TILE_REUSE, 1e-5, run_tile},
    {"tile_wide", CHUNK_TYPES, SPAN, TILE_REUSE, 1e-5, run_tile_wide},
    {"quantize_wide", ANY_TYPE, SPAN, 1, 0, run_quantize_wide},
    {"quantize", ANY_TYPE, SPAN, 1, 0, run_quantize},
    {"dot_f32", ANY_TYPE, (size_t)3 * SPAN, 1, 1e-5, run_dot_f32},
    {"tile_f32", ANY_TYPE, SPAN, TILE_REUSE, 1e-5, run_tile_f32},
    {"tile_bf16", ANY_TYPE, SPAN, TILE_REUSE, 1e-5, run_tile_bf16},
    {"swiglu", ANY_TYPE, (size_t)3 * SPAN, 1, 1e-6, run_swiglu},
    {"swiglu_oai", ANY_TYPE, (size_t)3 * SPAN, 1, 1e-6, run_swiglu_oai},
    {"functions", ANY_TYPE, (size_t)3 * SPAN / FUNCTION_COUNT, FUNCTION_COUNT, 1e-6, run_functions},
    {"exp", ANY_TYPE, (size_t)3 * SPAN, 1, 1e-6, run_exp},
    {"norms", ANY_TYPE, SPAN, 3, 1e-5, run_norms},
    {"rope", ANY_TYPE, SPAN, 2, 0, run_rope},
    {"delta_step", ANY_TYPE, SPAN / 2, 5, 1e-5, run_delta_step},
    {"linear", ANY_TYPE, (size_t)2 * SPAN, 1, 1e-5, run_linear_attention},
    {"mix", ANY_TYPE, SPAN, TOKENS, 1e-5, run_weighted_sum},
};

/* ---- Inputs ---- */

static unsigned short seed[3];

static size_t below(size_t limit) { return (size_t)nrand48(seed) % limit; }

/* Random, or all alike at an extreme, which is where narrow sums overflow. */
typedef enum { RANDOM, HIGHEST, LOWEST, ZERO, FLAVOURS } Flavour;

/* Whether the block's weights are finite, and small enough for the tolerances. */
static bool is_tame(const Type *type, const uint8_t *block) {
    float weights[SPAN];
    expand_weights(&plain, type, block, type->block_weights, weights);
    for (size_t i = 0; i < type->block_weights; i++)
        if (!(fabsf(weights[i]) <= 100)) return false;
    return true;
}

/* A block's floats are at one of its ends. */
static void draw_floats(uint8_t *block, size_t size) {
    for (size_t i = 0; i < MIN(size, 4); i++) {
        block[i] = (uint8_t)below(256);
        block[size - 1 - i] = (uint8_t)below(256);
    }
}

static void fill_blocks(const Type *type, Flavour flavour, uint8_t *blocks, size_t count) {
    const uint8_t extremes[] = {[HIGHEST] = 0xff, [LOWEST] = type->id == TYPE_Q8_0 ? 0x80 : 0, [ZERO] = 0};
    size_t size = type->block_bytes;
    for (uint8_t *block = blocks; block < blocks + type_bytes(type, count); block += size) {
        for (size_t i = 0; i < size; i++)
            block[i] = flavour == RANDOM ? (uint8_t)below(256) : extremes[flavour];
        if (flavour == LOWEST) draw_floats(block, size); /* or its scale would be zero */
        while (!is_tame(type, block))
            draw_floats(block, size);
    }
}

/* Runs differ in size, as where a model has outliers. */
static float random_activation(size_t index) {
    return ldexpf((float)(erand48(seed) * 16 - 8), -(int)(index / RUN % 5));
}

static void fill_trial(Trial *t, const Case *c, const Type *type, size_t count, size_t round) {
    Flavour weights = round % FLAVOURS;
    Flavour activations = round / FLAVOURS % FLAVOURS;
    *t = (Trial){.type = type,
                 .count = count,
                 .blocks = malloc(type_bytes(type, DOT_ROWS * count)),
                 .x = malloc(TOKENS * count * sizeof(float))};
    if (!t->blocks || !t->x) abort();
    const float extremes[] = {[HIGHEST] = 100, [LOWEST] = -100, [ZERO] = 0};
    for (size_t i = 0; i < TOKENS * count; i++)
        t->x[i] = activations == RANDOM ? random_activation(i) : extremes[activations];
    size_t span = MIN(count, SPAN);
    size_t float_rows = c->scope == ANY_TYPE ? PANEL_ROWS : 0;
    for (size_t r = 0; r < float_rows; r++) {
        for (size_t i = 0; i < span; i++)
            t->float_rows[r].words[i] = (float)erand48(seed) - 0.5F;
    }
    for (size_t token = 0; token < TOKENS; token++)
        memcpy(t->float_tokens[token].words, t->x + token * count, span * sizeof *t->x);
    size_t unpacked_rows = c->reuse == TILE_REUSE ? PANEL_ROWS : 1;
    for (size_t r = 0; r < unpacked_rows; r++) {
        fill_blocks(type, weights, t->blocks, span);
        if (type->bits) plain.unpack[type->id](t->blocks, span, &t->rows[r]);
    }
    fill_blocks(type, weights, t->blocks, DOT_ROWS * count);
    if (!type->bits || c->reuse != TILE_REUSE) return;
    for (size_t token = 0; token < TOKENS; token++) {
        for (int biased = 0; biased < 2; biased++) {
            for (int wide = 0; wide < 2; wide++) {
                Int8Form form = {.biased = biased, .wide = wide && span % CHUNK == 0};
                plain.quantize(t->x + token * count, span, form, &t->tokens[biased][wide][token]);
            }
        }
    }
}

static void free_trial(Trial *t) {
    free(t->blocks);
    free(t->x);
}

/* ---- Checking and timing ---- */

static bool agree(const Output *a, const Output *b, double tolerance) {
    if (tolerance == 0) return !memcmp((const char *)a, (const char *)b, sizeof *a);
    double largest = 0;
    for (size_t i = 0; i < COUNT(a->floats); i++)
        largest = MAX(largest, fabsf(a->floats[i]));
    for (size_t i = 0; i < COUNT(a->floats); i++)
        if (!(fabsf(a->floats[i] - b->floats[i]) <= tolerance * largest)) return false;
    return true;
}

enum { ROUNDS = 48, MOST_SETS = 8 };

static Trial trial;
static Output expected, actual;

/* Each pair of flavours meets the longest row and the shortest, and then rows of any length. */
static size_t steps_in_round(size_t round, size_t most) {
    enum { PAIRS = FLAVOURS * FLAVOURS };
    if (round < PAIRS) return most;
    if (round < 2 * PAIRS) return 1;
    return 1 + below(most);
}

/* An instruction set, and how it has fared in the case at hand. */
typedef struct {
    Kernels kernels;
    size_t failed_count, failed_round; /* of the first failure; no weights if there is none */
} Subject;

/* Plain C takes the longest, so all the sets share each trial. */
static void check(const Case *c, const Type *type, Subject *subjects, size_t subject_count) {
    size_t step = c->run == run_quantize ? RUN : type->block_weights;
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t count = step * steps_in_round(round, c->longest / step);
        if (type->bits && c->scope == ALL_TYPES) count = MAX(count, CHUNK); /* as dots want */
        fill_trial(&trial, c, type, count, round);
        memset(&expected, 0, sizeof expected);
        c->run(&plain, &trial, &expected);
        for (Subject *subject = subjects; subject < subjects + subject_count; subject++) {
            memset(&actual, 0, sizeof actual);
            c->run(&subject->kernels, &trial, &actual);
            if (subject->failed_count || agree(&expected, &actual, c->tolerance)) continue;
            subject->failed_count = count;
            subject->failed_round = round;
        }
        free_trial(&trial);
    }
}

/* In billions of weights or multiplications a second, on data in the cache. */
static double speed(const Case *c, const Kernels *kernels, const Type *type) {
    fill_trial(&trial, c, type, c->longest, 0);
    size_t calls = 0;
    clock_t start = clock();
    for (; clock() - start < CLOCKS_PER_SEC / 10; calls += 100) {
        for (int i = 0; i < 100; i++)
            c->run(kernels, &trial, &actual);
    }
    free_trial(&trial);
    return (double)(calls * c->longest * c->reuse) * CLOCKS_PER_SEC / (double)(clock() - start) * 1e-9;
}

typedef struct {
    int passed, failed, skipped;
} Tally;

static bool is_in_scope(Scope scope, const Type *type) {
    switch (scope) {
    case ANY_TYPE: return type->id == TYPE_F32; /* one stands for all */
    case ALL_TYPES: return true;
    case CHUNK_TYPES: return type->block_weights == CHUNK;
    case FLOAT_TYPES: return type->bits == 0;
    default: return type->bits > 0;
    }
}

static void report(const Case *c, const Type *type, Subject *subject, bool timed, Tally *tally) {
    const Kernels *kernels = &subject->kernels;
    printf("%-8s%-15s%-10s", kernels->name, c->name, type->name);
    if (subject->failed_count) {
        printf("FAILED with %zu weights, in round %zu", subject->failed_count, subject->failed_round);
        tally->failed++;
    } else {
        printf("ok");
        tally->passed++;
    }
    if (timed) printf("  %6.1f G/s, against %4.1f in plain C", speed(c, kernels, type), speed(c, &plain, type));
    printf("\n");
    subject->failed_count = 0;
}

static void run_cases(Subject *subjects, size_t count, bool timed, Tally *tally) {
    for (const Case *c = cases; c < cases + COUNT(cases); c++) {
        for (size_t i = 0; weight_type_at(i); i++) {
            const Type *type = weight_type_at(i);
            if (!is_in_scope(c->scope, type)) continue;
            check(c, type, subjects, count);
            for (size_t s = 0; s < count; s++)
                report(c, type, &subjects[s], timed, tally);
        }
    }
}

int main(int argc, char **argv) {
    enum { SKIPPED = 77 }; /* to CTest */
    bool timed = argc > 1 && !strcmp(argv[1], "--time");
    int seed_at = timed ? 2 : 1;
    seed[1] = argc > seed_at ? (unsigned short)strtoul(argv[seed_at], NULL, 10) : 1;
    printf("seed %d\n", seed[1]);
    Error err = {0};
    if (!kernels_select(&plain, isa_name(0), &err)) return 1;
    Tally tally = {0};
    static Subject subjects[MOST_SETS];
    size_t count = 0;
    for (size_t i = 1; isa_name(i); i++) {
        if (kernels_select(&subjects[count].kernels, isa_name(i), error_clear(&err))) {
            count++;
        } else {
            printf("%-8sskipped: %s\n", isa_name(i), err.message);
            tally.skipped++;
        }
    }
    if (count) run_cases(subjects, count, timed, &tally);
    printf("kernels: %d passed, %d failed, %d skipped\n", tally.passed, tally.failed, tally.skipped);
    if (tally.failed) return 1;
    return tally.passed ? 0 : SKIPPED;
}
