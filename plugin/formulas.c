#include "formulas.h"

#include <stdlib.h>
#include <string.h>

/* ---- Using formulas. Doubles hold every real size exactly, and a wild guess cannot overflow them. ---- */

static double term_value(const Term *term, const int64_t *numbers) {
    double value = (double)term->coefficient;
    for (size_t i = 0; i < FACTORS; i++)
        if (term->factors[i]) value *= (double)numbers[term->factors[i] - 1];
    return value;
}

static bool gives(const Formula *formula, const int64_t *numbers, size_t number) {
    return term_value(&formula->terms[0], numbers) + term_value(&formula->terms[1], numbers) == (double)numbers[number];
}

static bool is_special(const int64_t *numbers, size_t number) { return is_length(number) && numbers[number] <= 1; }

Formula formula_specialized(Formula formula, const int64_t *numbers) {
    for (Term *term = formula.terms; term < formula.terms + TERMS; term++) {
        for (uint32_t *factor = term->factors; factor < term->factors + FACTORS; factor++) {
            if (!*factor || !is_special(numbers, *factor - 1)) continue;
            term->coefficient *= numbers[*factor - 1];
            *factor = 0;
        }
    }
    return formula;
}

static size_t degree(const Term *term) {
    size_t count = 0;
    for (size_t i = 0; i < FACTORS; i++)
        count += term->factors[i] != 0;
    return count;
}

bool formulas_hold(const Formula *formulas, const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const Term *terms = formulas[i].terms;
        bool varies = (terms[0].coefficient && degree(&terms[0])) || (terms[1].coefficient && degree(&terms[1]));
        if (!gives(&formulas[i], numbers, i) || (varies && is_special(numbers, i) && !formulas[i].may_vanish))
            return false;
    }
    return true;
}

/* ---- Finding one ---- */

enum { MOST_PRODUCTS = 120 }; /* all that seven symbols make */

/* The products of the symbols so far, each with the coefficient 1. The first is the empty one. */
typedef struct {
    const Family *family;
    Term products[MOST_PRODUCTS];
    size_t count;
} Basis;

static void add_symbol(Basis *basis, size_t number) {
    for (size_t i = 0; i < basis->count && basis->count < MOST_PRODUCTS; i++) {
        Term product = basis->products[i];
        if (product.factors[FACTORS - 1]) continue;
        memmove(product.factors + 1, product.factors, (FACTORS - 1) * sizeof *product.factors);
        product.factors[0] = (uint32_t)number + 1;
        basis->products[basis->count++] = product;
    }
}

static bool fits_all(const Family *family, const Formula *formula, size_t number) {
    for (size_t i = 0; i < family->sample_count; i++)
        if (!gives(formula, family->samples[i], number)) return false;
    return true;
}

/* Only a constant may be negative, as in tokens-1. A difference of two symbols could be 0 while neither is special. */
static bool set_coefficient(Term *term, double value) {
    if (!(value < 0x1p53 && value > (degree(term) ? 0 : -0x1p53))) return false;
    term->coefficient = (int64_t)value;
    return true;
}

/* Each solves for the coefficients from the first samples that can tell them. */
static bool fit_one_term(const Family *family, Formula *formula, size_t number) {
    for (int64_t *const *x = family->samples; x < family->samples + family->sample_count; x++) {
        double product = term_value(formula->terms, *x);
        if (product != 0)
            return set_coefficient(formula->terms, (double)(*x)[number] / product) && fits_all(family, formula, number);
    }
    return false;
}

static bool fit_two_terms(const Family *family, Formula *formula, size_t number) {
    Term *a = &formula->terms[0], *b = &formula->terms[1];
    for (size_t i = 1; i < family->sample_count; i++) {
        for (size_t j = 0; j < i; j++) {
            const int64_t *x = family->samples[i], *y = family->samples[j];
            double ax = term_value(a, x), bx = term_value(b, x), ay = term_value(a, y), by = term_value(b, y);
            double determinant = ax * by - ay * bx, nx = (double)x[number], ny = (double)y[number];
            if (determinant != 0)
                return set_coefficient(a, (nx * by - ny * bx) / determinant) &&
                       set_coefficient(b, (ax * ny - ay * nx) / determinant) && fits_all(family, formula, number);
        }
    }
    return false;
}

/* The simplest that fits. */
static Formula find_formula(Basis *basis, size_t number, size_t terms) {
    const Term *products = basis->products, *end = products + basis->count;
    for (size_t wanted = 1; wanted <= FACTORS; wanted++) {
        for (const Term *a = products; a < end; a++) {
            Formula formula = {.terms = {*a}};
            if (degree(a) == wanted && fit_one_term(basis->family, &formula, number)) return formula;
        }
    }
    for (size_t wanted = 1; wanted <= FACTORS && terms > 1; wanted++) {
        for (const Term *a = products; a < end; a++) {
            for (const Term *b = products; b < end && degree(a) == wanted; b++) {
                Formula formula = {.terms = {*a, *b}};
                if (degree(b) <= wanted && fit_two_terms(basis->family, &formula, number)) return formula;
            }
        }
    }
    add_symbol(basis, number);
    return formula_of_symbol(number);
}

/* ---- Finding them all ---- */

/* Symbols are best taken from the inputs' lengths, which are seldom sums; and small ones before their multiples. */
typedef struct {
    enum { LENGTH_OF_INPUT, LENGTH, OTHER } kind;
    int64_t total;
    size_t number;
} Unknown;

static int compare_unknowns(const void *left, const void *right) {
    const Unknown *a = left, *b = right;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    if (a->total != b->total) return a->total < b->total ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

static bool fit(Family *family, size_t node_count) {
    Unknown *unknowns = calloc(family->count + 1, sizeof *unknowns);
    if (!unknowns) return false;
    size_t count = 0;
    for (size_t i = 0; i < family->count; i++) {
        family->formulas[i] = formula_of_constant(family->samples[0][i]);
        if (fits_all(family, &family->formulas[i], i)) continue;
        unknowns[count] = (Unknown){!is_length(i) ? OTHER : i / NUMBERS < node_count ? LENGTH : LENGTH_OF_INPUT, 0, i};
        for (size_t j = 0; j < family->sample_count; j++)
            unknowns[count].total += family->samples[j][i];
        count++;
    }
    qsort(unknowns, count, sizeof *unknowns, compare_unknowns);

    Basis basis = {family, {{.coefficient = 1}}, 1};
    Formula last = {0};
    for (const Unknown *unknown = unknowns; unknown < unknowns + count; unknown++) {
        if (!fits_all(family, &last, unknown->number))
            last = find_formula(&basis, unknown->number, unknown->kind == LENGTH_OF_INPUT ? 1 : TERMS);
        family->formulas[unknown->number] = last;
    }
    free(unknowns);
    return true;
}

static bool explains(const Family *family, const int64_t *numbers) {
    for (size_t i = 0; i < family->count; i++)
        if (!gives(&family->formulas[i], numbers, i)) return false;
    return true;
}

bool family_learn(Family *family, const Outline *outline) {
    if (family->formulas && explains(family, outline->numbers)) return true;
    family->key = outline->key;
    family->count = outline->count * NUMBERS;
    if (family->sample_count == MOST_SAMPLES) {
        free(family->samples[0]);
        memmove(family->samples, family->samples + 1, --family->sample_count * sizeof *family->samples);
    }
    int64_t *sample = family->samples[family->sample_count++] = calloc(family->count + 1, sizeof *sample);
    if (sample) memcpy(sample, outline->numbers, family->count * sizeof *sample);
    if (!family->formulas) family->formulas = calloc(family->count + 1, sizeof *family->formulas);
    if (sample && family->formulas && fit(family, outline->node_count)) return true;
    family_free(family);
    return false;
}

void family_free(Family *family) {
    for (size_t i = 0; i < family->sample_count; i++)
        free(family->samples[i]);
    free(family->formulas);
    *family = (Family){0};
}
