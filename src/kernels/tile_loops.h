/* The int8 tile, for any instruction set that can add four products of bytes to a 32-bit lane. The includer defines:
 *
 *   LANES        32-bit lanes in a vector
 *   VECTORS      of rows in a pass, and
 *   PASS_TOKENS  its tokens, an even number. Two sums for each vector and token should fit the registers
 *   BIAS         128 if the instruction wants unsigned weights, else 0
 *
 * and the functions that are only declared here. */
#ifndef KERNELS_TILE_LOOPS_H
#define KERNELS_TILE_LOOPS_H

#include "kernels/isa.h"

typedef int32_t Ints __attribute__((vector_size(4 * LANES), may_alias));
typedef float Floats __attribute__((vector_size(4 * LANES), may_alias));

enum { ROWS = VECTORS * LANES, CHUNK_RUNS = CHUNK / RUN };

INLINE Ints add_products(Ints sums, Ints weights, Ints activations);
INLINE Ints add_short_products(Ints sums, Ints a, Ints b); /* two of 16 bits each */
INLINE Floats multiply_add(Floats a, Floats b, Floats c);

/* Takes eight words from the same place in LANES consecutive Unpacked. Word i of each, xor `flip`, goes to out[i]. */
INLINE void transpose(const void *first, int32_t flip, Ints out[8]);

/* One span of LANES rows, transposed so that a lane belongs to a row. */
typedef struct {
    Ints codes[SPAN / 4];
    Ints scales[SPAN / MIN_GROUP];
    struct {
        Ints pairs[CHUNK_RUNS / 2]; /* of 16-bit multiples */
        Ints unit;
    } whole_mins[SPAN / CHUNK];
    Ints mins[SPAN / MIN_GROUP];
} PackedRows;

_Static_assert(PANEL_ROWS / LANES * sizeof(PackedRows) <= sizeof(Panel), "a Panel has room for them");

/* ---- Packing ---- */

static void pack_whole_mins(const Unpacked *rows, size_t count, PackedRows *out) {
    Ints words[8];
    transpose(rows->whole_mins, 0, words);
    for (size_t chunk = 0; chunk < count / CHUNK; chunk++) {
        const Ints *mins = &words[chunk * sizeof(WholeMins) / 4];
        for (size_t pair = 0; pair < CHUNK_RUNS / 2; pair++) {
            Ints bytes = mins[pair / 2] >> (pair % 2 * 16);
            out->whole_mins[chunk].pairs[pair] = (bytes & 0xff) | (bytes & 0xff00) << 8;
        }
        out->whole_mins[chunk].unit = mins[offsetof(WholeMins, unit) / 4];
    }
}

/* Codes with a min are unsigned as they are. */
static void pack(const Type *type, const Unpacked rows[PANEL_ROWS], size_t count, Panel *panel) {
    int32_t flip = BIAS != 0 && !type->has_min ? (int32_t)0x80808080 : 0;
    PackedRows *out = (PackedRows *)panel;
    for (size_t top = 0; top < PANEL_ROWS; top += LANES, out++) {
        for (size_t at = 0; at < count; at += RUN)
            transpose(&rows[top].codes[at], flip, &out->codes[at / 4]);
        for (size_t g = 0; g * type->group < count; g += 8) {
            transpose(&rows[top].scales[g], 0, &out->scales[g]);
            if (type->has_min) transpose(&rows[top].mins[g], 0, &out->mins[g]);
        }
        if (has_whole_mins(type->id)) pack_whole_mins(&rows[top], count, out);
    }
}

/* ---- Multiplying ---- */

/* The constants that a pass is compiled with. */
typedef struct {
    size_t group, tokens;
    bool has_min;
    bool wide; /* the chunk's scale, and any mins, are then applied once for each chunk */
} TileFormat;

typedef Floats Totals[PASS_TOKENS][VECTORS];

INLINE Ints all_ints(const void *word) {
    int32_t value;
    memcpy(&value, word, sizeof value);
    return value - (Ints){0};
}

INLINE Floats all_floats(float value) { return value - (Floats){0}; }
INLINE Floats floats_of(Ints ints) { return __builtin_convertvector(ints, Floats); }

/* What the integer sum of group `part` of a run starts from: any origin, less what the weights' bias will add. */
INLINE Ints starting_sum(TileFormat f, const Int8Span *x, size_t run, size_t part) {
    if (BIAS == 0 || f.has_min) return f.wide ? all_ints(&x->origins[run]) : (Ints){0};
    size_t which = f.group == RUN ? 0 : 1 + part; /* the whole run's, or one half's */
    return all_ints(&x->starts[which][run]);
}

/* Adds group `part` of a run to the totals. */
INLINE void add_group(TileFormat f, const PackedRows *rows, size_t run, size_t part, const Int8Span *x, Totals totals) {
    size_t at = run * RUN + part * f.group;
    size_t g = run * (RUN / f.group) + part;
    Ints dots[PASS_TOKENS][VECTORS];
    UNROLLED
    for (size_t t = 0; t < f.tokens; t++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            dots[t][v] = starting_sum(f, &x[t], run, part);
        }
    }

    UNROLLED
    for (size_t i = 0; i < f.group; i += 4) {
        UNROLLED
        for (size_t t = 0; t < f.tokens; t++) {
            UNROLLED
            for (size_t v = 0; v < VECTORS; v++) {
                dots[t][v] = add_products(dots[t][v], rows[v].codes[at / 4 + i / 4], all_ints(&x[t].codes[at + i]));
            }
        }
    }

    UNROLLED
    for (size_t t = 0; t < f.tokens; t++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            Floats scale = (Floats)rows[v].scales[g];
            if (f.wide) {
                totals[t][v] = multiply_add((Floats)dots[t][v] - x[t].origins[run], scale, totals[t][v]);
                continue;
            }
            totals[t][v] = multiply_add(floats_of(dots[t][v]), scale * x[t].scales[run], totals[t][v]);
            if (f.has_min) {
                Floats x_sum = all_floats(group_sum(&x[t], f.group, g));
                totals[t][v] = multiply_add(-(Floats)rows[v].mins[g], x_sum, totals[t][v]);
            }
        }
    }
}

INLINE void subtract_whole_mins(TileFormat f, const PackedRows *rows, size_t chunk, const Int8Span *x, Totals totals) {
    UNROLLED
    for (size_t t = 0; t < f.tokens; t++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            Ints sum = {0};
            UNROLLED
            for (size_t pair = 0; pair < CHUNK_RUNS / 2; pair++) {
                Ints x_sums = all_ints(&x[t].code_sums[chunk * CHUNK_RUNS + 2 * pair]);
                sum = add_short_products(sum, rows[v].whole_mins[chunk].pairs[pair], x_sums);
            }
            totals[t][v] = multiply_add(floats_of(sum), -(Floats)rows[v].whole_mins[chunk].unit, totals[t][v]);
        }
    }
}

/* The runs from `first` to `end` - 1, which are a chunk if the scales are wide. */
INLINE void add_runs(TileFormat f, const PackedRows *rows, size_t first, size_t end, const Int8Span *x, float *sums) {
    Totals totals = {0};
    if (f.wide && f.has_min) subtract_whole_mins(f, rows, first / CHUNK_RUNS, x, totals);
    _Pragma("GCC unroll 1") for (size_t run = first; run < end; run++) {
        UNROLLED
        for (size_t t = 0; t < f.tokens; t++) { /* the next pass's, a cache line at a time */
            __builtin_prefetch((const char *)&x[f.tokens + t] + 64 * run);
        }
        UNROLLED
        for (size_t part = 0; part < RUN / f.group; part++) {
            add_group(f, rows, run, part, x, totals);
        }
    }
    UNROLLED
    for (size_t t = 0; t < f.tokens; t++) {
        Floats *out = (Floats *)&sums[t * PANEL_ROWS];
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            if (f.wide)
                out[v] = multiply_add(totals[t][v], all_floats(x[t].chunk_scales[first / CHUNK_RUNS]), out[v]);
            else
                out[v] += totals[t][v];
        }
    }
    __asm__ volatile("" ::: "memory"); /* or the compiler keeps the sums in registers too, and spills the totals */
}

INLINE void tile_pass(TileFormat f, const Panel *panel, size_t count, const Int8Span *x, PanelSums *sums) {
    size_t runs = count / RUN;
    size_t step = f.wide ? CHUNK_RUNS : runs;
    _Pragma("GCC unroll 1") for (size_t top = 0; top < PANEL_ROWS; top += ROWS) {
        for (size_t first = 0; first < runs; first += step)
            add_runs(f, (const PackedRows *)panel + top / LANES, first, first + step, x, *sums + top);
    }
}

INLINE void tile_passes(TileFormat f, const Panel *panel, size_t count, const Int8Span *x, size_t tokens,
                        PanelSums *sums) {
    size_t t = 0;
    f.tokens = PASS_TOKENS;
    for (; t + f.tokens <= tokens; t += f.tokens)
        tile_pass(f, panel, count, x + t, sums + t);
    if (TILE_TOKENS % PASS_TOKENS == 0) return;
    f.tokens = 2;
    for (; t < tokens; t += f.tokens)
        tile_pass(f, panel, count, x + t, sums + t);
}

INLINE void tile_groups(size_t group, const Type *type, const Panel *panel, size_t count, const Int8Span *x,
                        size_t tokens, PanelSums *sums) {
    bool wide = x->form.wide;
    if (wide && group == RUN && has_whole_mins(type->id))
        tile_passes((TileFormat){.group = group, .has_min = true, .wide = true}, panel, count, x, tokens, sums);
    else if (type->has_min)
        tile_passes((TileFormat){.group = group, .has_min = true}, panel, count, x, tokens, sums);
    else if (wide)
        tile_passes((TileFormat){.group = group, .wide = true}, panel, count, x, tokens, sums);
    else
        tile_passes((TileFormat){.group = group}, panel, count, x, tokens, sums);
}

static void tile(const Type *type, const Panel *panel, size_t count, const Int8Span *x, size_t tokens,
                 PanelSums *sums) {
    assert(count <= SPAN && tokens % TILE_TOKENS == 0);
    if (type->group == RUN)
        tile_groups(RUN, type, panel, count, x, tokens, sums);
    else
        tile_groups(MIN_GROUP, type, panel, count, x, tokens, sums);
}

static void install_tile_loops(Kernels *kernels) {
    kernels->pack = pack;
    kernels->tile = tile;
    kernels->tile_form = (Int8Form){.wide = true};
}

#endif
