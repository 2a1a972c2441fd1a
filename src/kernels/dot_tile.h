/* The int8 tile, for any instruction set that can add four products of bytes to a 32-bit lane. The includer defines:
 *
 *   LANES          32-bit lanes in a vector
 *   VECTORS        of rows in a tile; four times as many sums as this must fit the registers, and twice that is better
 *   BIAS           128 if the instruction wants unsigned weights, else 0
 *
 * and the three functions that are declared below. */
#include "kernels/isa.h"

typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef float Floats __attribute__((vector_size(4 * LANES)));

enum { ROWS = VECTORS * LANES };

INLINE Ints add_products(Ints sums, Ints weights, Ints activations);
INLINE Floats multiply_add(Floats a, Floats b, Floats c);

/* Takes eight words from the same place in LANES consecutive Unpacked. Word i of them all goes to out[i], xor `flip`.
 */
INLINE void transpose(const void *first, int32_t flip, Ints out[8]);

/* One span of some rows, transposed so that a lane belongs to a row. */
typedef struct {
    Ints codes[VECTORS][SPAN / 4];
    Ints scales[VECTORS][SPAN / MIN_GROUP], mins[VECTORS][SPAN / MIN_GROUP];
} Panel;

/* Codes with a min are unsigned as they are. */
static void pack(const Type *type, const Unpacked *rows, size_t count, Panel *out) {
    int32_t flip = BIAS != 0 && !type->has_min ? (int32_t)0x80808080 : 0;
    for (size_t v = 0; v < VECTORS; v++, rows += LANES) {
        for (size_t at = 0; at < count; at += RUN)
            transpose(&rows->codes[at], flip, &out->codes[v][at / 4]);
        for (size_t g = 0; g * type->group < count; g += 8) {
            transpose(&rows->scales[g], 0, &out->scales[v][g]);
            if (type->has_min) transpose(&rows->mins[g], 0, &out->mins[v][g]);
        }
    }
}

INLINE Ints all_ints(const void *word) {
    int32_t value;
    memcpy(&value, word, sizeof value);
    return value - (Ints){0};
}

INLINE Floats all_floats(float value) { return value - (Floats){0}; }

/* What the integer sum of group `part` of a run starts from: minus what the weights' bias will add. */
INLINE Ints starting_sum(size_t group, bool has_min, const Int8Span *x, size_t run, size_t part) {
    if (BIAS == 0 || has_min) return (Ints){0};
    size_t which = group == RUN ? 0 : 1 + part; /* the whole run's, or one half's */
    return all_ints(&x->starts[which][run]);
}

/* Adds group `part` of a run to the totals. */
INLINE void add_group(size_t group, bool has_min, const Panel *panel, size_t run, size_t part, const Int8Span *x,
                      Floats totals[TILE_TOKENS][VECTORS]) {
    size_t at = run * RUN + part * group;
    size_t g = run * (RUN / group) + part;
    Ints dots[TILE_TOKENS][VECTORS];
    UNROLLED
    for (size_t t = 0; t < TILE_TOKENS; t++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            dots[t][v] = starting_sum(group, has_min, &x[t], run, part);
        }
    }

    UNROLLED
    for (size_t i = 0; i < group; i += 4) {
        UNROLLED
        for (size_t t = 0; t < TILE_TOKENS; t++) {
            UNROLLED
            for (size_t v = 0; v < VECTORS; v++) {
                dots[t][v] = add_products(dots[t][v], panel->codes[v][at / 4 + i / 4], all_ints(&x[t].codes[at + i]));
            }
        }
    }

    UNROLLED
    for (size_t t = 0; t < TILE_TOKENS; t++) {
        UNROLLED
        for (size_t v = 0; v < VECTORS; v++) {
            Floats scale = (Floats)panel->scales[v][g] * x[t].scales[run];
            totals[t][v] = multiply_add(__builtin_convertvector(dots[t][v], Floats), scale, totals[t][v]);
            if (has_min) {
                totals[t][v] =
                    multiply_add(-(Floats)panel->mins[v][g], all_floats(group_sum(&x[t], group, g)), totals[t][v]);
            }
        }
    }
}

INLINE void tile_panel(size_t group, bool has_min, const Panel *panel, size_t count, const Int8Span *x, size_t tokens,
                       float *sums) {
    for (; tokens; tokens -= TILE_TOKENS, x += TILE_TOKENS, sums += (size_t)TILE_TOKENS * PANEL_ROWS) {
        Floats totals[TILE_TOKENS][VECTORS] = {0};
        for (size_t run = 0; run < count / RUN; run++) {
            UNROLLED
            for (size_t line = 0; line < TILE_TOKENS; line++) {
                __builtin_prefetch((const char *)(x + TILE_TOKENS) + 64 * (TILE_TOKENS * run + line));
            }
            UNROLLED
            for (size_t part = 0; part < RUN / group; part++) {
                add_group(group, has_min, panel, run, part, x, totals);
            }
        }
        UNROLLED
        for (size_t t = 0; t < TILE_TOKENS; t++) {
            UNROLLED
            for (size_t v = 0; v < VECTORS; v++) {
                Floats sum;
                memcpy(&sum, &sums[t * PANEL_ROWS + v * LANES], sizeof sum);
                sum += totals[t][v];
                memcpy(&sums[t * PANEL_ROWS + v * LANES], &sum, sizeof sum);
            }
        }
    }
}

static void tile(const Type *type, const Unpacked rows[PANEL_ROWS], size_t count, const Int8Span *x, size_t tokens,
                 PanelSums *sums) {
    assert(count <= SPAN && tokens % TILE_TOKENS == 0);
    for (size_t top = 0; top < PANEL_ROWS; top += ROWS) {
        Panel panel;
        pack(type, rows + top, count, &panel);
        float *out = (float *)sums + top;
        if (type->group == RUN && type->has_min)
            tile_panel(RUN, true, &panel, count, x, tokens, out);
        else if (type->group == RUN)
            tile_panel(RUN, false, &panel, count, x, tokens, out);
        else if (type->has_min)
            tile_panel(MIN_GROUP, true, &panel, count, x, tokens, out);
        else
            tile_panel(MIN_GROUP, false, &panel, count, x, tokens, out);
    }
}
