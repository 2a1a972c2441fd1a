/* Finding the symbolic sizes behind live graphs, whose sizes are all plain numbers.
 *
 * Graphs with the same key are a family. A number is a constant until two of them disagree about it. Then it gets a
 * formula over other numbers that fits every graph seen so far, such as 64*tokens; or else it is a symbol itself.
 * llama.cpp rehearses its largest and its smallest graph before the first real one, so most of this is known early.
 *
 * A formula is only a guess. Each graph is checked against all of them, so a wrong one costs a compilation. */
#ifndef PLUGIN_FORMULAS_H
#define PLUGIN_FORMULAS_H

#include "outline.h"

enum { TERMS = 2, FACTORS = 3, MOST_SAMPLES = 16 };

typedef struct {
    int64_t coefficient;
    uint32_t factors[FACTORS]; /* symbols, as places among an outline's numbers from 1; or 0 */
} FormulaTerm;

typedef struct {
    FormulaTerm terms[TERMS];
    bool may_vanish; /* a length that the graph can do with at 0 or 1 */
} Formula;

static inline Formula formula_of_constant(int64_t value) { return (Formula){.terms = {{.coefficient = value}}}; }
static inline Formula formula_of_symbol(size_t number) {
    return (Formula){.terms = {{.coefficient = 1, .factors = {(uint32_t)number + 1}}}};
}

/* Starts out zeroed. */
typedef struct {
    uint64_t key;
    size_t count; /* of numbers, and so of formulas */
    Formula *formulas;
    int64_t *samples[MOST_SAMPLES]; /* the graphs that taught it something */
    size_t sample_count;
} Family;

/* Makes the formulas fit this graph too. Gives false, and empties the family, if there is no memory. */
bool family_learn(Family *family, const Outline *outline);
void family_free(Family *family);

/* A length of 0 or 1 becomes a constant: the first drops nodes, and the second makes a decoding step wholly static. */
Formula formula_specialized(Formula formula, const int64_t *numbers);

/* A length such as sequences-1 can be 0 or 1 while its symbols are neither. This makes them constants in all formulas.
 */
void formulas_pin(Formula *formulas, const int64_t *numbers, size_t count);

/* Whether specialized formulas give these numbers, with no other length of 0 or 1 than they were specialized for. */
bool formulas_hold(const Formula *formulas, const int64_t *numbers, size_t count);

#endif
