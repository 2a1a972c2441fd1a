/* The tile of float weights. The file of an instruction set first includes its own vectors_*.h, and defines
 * TILE_PASS_TOKENS: for how many tokens its registers have room, at two sums each. That is an even number. */
#ifndef KERNELS_FLOAT_TILE_H
#define KERNELS_FLOAT_TILE_H

#include "kernels/vectors.h"

enum { TILE_VECTORS = 2, LINE_WORDS = 16 };

/* sums + weights * x, where each lane has a float or a pair of bf16. */
typedef Floats AddProducts(Floats weights, Floats x, Floats sums);

/* For the rows of a panel from `top` on. */
INLINE void float_tile_pass(AddProducts *add_products, size_t tokens, const FloatPanel *panel, size_t top, size_t words,
                            const FloatSpan *x, PanelSums *sums) {
    Floats totals[TILE_PASS_TOKENS][TILE_VECTORS] = {0};
    for (size_t line = 0; line < words; line += LINE_WORDS) {
        UNROLLED
        for (size_t t = 0; t < tokens; t++) { /* the next pass's */
            __builtin_prefetch(&x[tokens + t].words[line], 0, 2);
        }
        for (size_t i = line; i < MIN(line + LINE_WORDS, words); i++) {
            const Floats *weights = (const Floats *)&panel->words[i][top];
            UNROLLED
            for (size_t t = 0; t < tokens; t++) {
                UNROLLED
                for (size_t v = 0; v < TILE_VECTORS; v++) {
                    totals[t][v] = add_products(weights[v], splat(x[t].words[i]), totals[t][v]);
                }
            }
        }
    }
    UNROLLED
    for (size_t t = 0; t < tokens; t++) {
        UNROLLED
        for (size_t v = 0; v < TILE_VECTORS; v++) {
            ((Floats *)&sums[t][top])[v] += totals[t][v];
        }
    }
}

INLINE void float_tile_passes(AddProducts *add_products, const FloatPanel *panel, size_t words, const FloatSpan *x,
                              size_t tokens, PanelSums *sums) {
    assert(words <= SPAN && tokens % TILE_TOKENS == 0);
    const size_t short_pass = TILE_PASS_TOKENS % TILE_TOKENS ? 2 : TILE_TOKENS;
    for (size_t top = 0; top < PANEL_ROWS; top += TILE_VECTORS * LANES) {
        size_t t = 0;
        for (; t + TILE_PASS_TOKENS <= tokens; t += TILE_PASS_TOKENS)
            float_tile_pass(add_products, TILE_PASS_TOKENS, panel, top, words, x + t, sums + t);
        for (; t < tokens; t += short_pass)
            float_tile_pass(add_products, short_pass, panel, top, words, x + t, sums + t);
    }
}

#endif
