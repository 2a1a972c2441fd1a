#include "formulas.h"

#include <stdlib.h>
#include <string.h>

/* ---- Using formulas. Doubles hold every real size exactly, and a wild guess cannot overflow them. ---- */

static double term_value(const FormulaTerm *term, const int64_t *numbers) {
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
    for (FormulaTerm *term = formula.terms; term < formula.terms + TERMS; term++) {
        for (uint32_t *factor = term->factors; factor < term->factors + FACTORS; factor++) {
            if (!*factor || !is_special(numbers, *factor - 1)) continue;
            term->coefficient *= numbers[*factor - 1];
            *factor = 0;
        }
    }
    return formula;
}

/* 0 for a constant. */
static uint32_t first_symbol(const Formula *formula) {
    for (const FormulaTerm *term = formula->terms; term < formula->terms + TERMS; term++) {
        for (size_t i = 0; i < FACTORS; i++)
            if (term->coefficient && term->factors[i]) return term->factors[i];
    }
    return 0;
}

static bool lacks_specializing(const Formula *formulas, const int64_t *numbers, size_t number) {
    return first_symbol(&formulas[number]) && is_special(numbers, number) && !formulas[number].may_vanish;
}

static void pin_symbol(Formula *formula, uint32_t symbol, int64_t value) {
    for (FormulaTerm *term = formula->terms; term < formula->terms + TERMS; term++) {
        for (uint32_t *factor = term->factors; factor < term->factors + FACTORS; factor++) {
            if (*factor != symbol) continue;
            term->coefficient *= value;
            *factor = 0;
        }
    }
}

void formulas_pin(Formula *formulas, const int64_t *numbers, size_t count) {
    for (size_t number = 0; number < count; number++) {
        while (lacks_specializing(formulas, numbers, number)) {
            uint32_t symbol = first_symbol(&formulas[number]);
            for (size_t i = 0; i < count; i++)
                pin_symbol(&formulas[i], symbol, numbers[symbol - 1]);
        }
    }
}

bool formulas_hold(const Formula *formulas, const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!gives(&formulas[i], numbers, i) || lacks_specializing(formulas, numbers, i)) return false;
    }
    return true;
}

/* ---- Finding one ---- */

enum { MOST_PRODUCTS = 120 }; /* all that seven symbols make */

/* The products of the symbols so far, each with the coefficient 1. The first is the empty one. */
typedef struct {
    const Family *family;
    FormulaTerm products[MOST_PRODUCTS];
    size_t count;
} Basis;

static size_t degree(const FormulaTerm *term) {
    size_t count = 0;
    for (size_t i = 0; i < FACTORS; i++)
        if (term->factors[i]) count++;
    return count;
}

static void add_symbol(Basis *basis, size_t number) {
    for (size_t i = 0; i < basis->count && basis->count < MOST_PRODUCTS; i++) {
        FormulaTerm product = basis->products[i];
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
static bool set_coefficient(FormulaTerm *term, double value) {
    double lower_bound = degree(term) ? 0 : -0x1p53;
    if (!(value > lower_bound && value < 0x1p53)) return false;
    term->coefficient = (int64_t)value;
    return true;
}

/* Each solves for the coefficients from the first samples that can tell them. */
static bool fit_one_term(const Family *family, Formula *formula, size_t number) {
    FormulaTerm *term = &formula->terms[0];
    for (size_t i = 0; i < family->sample_count; i++) {
        const int64_t *sample = family->samples[i];
        double product = term_value(term, sample);
        if (product == 0) continue;
        if (!set_coefficient(term, (double)sample[number] / product)) return false;
        return fits_all(family, formula, number);
    }
    return false;
}

/* By Cramer's rule, from the terms `a` and `b` and the number `n` in the samples `x` and `y`. */
static bool fit_two_terms(const Family *family, Formula *formula, size_t number) {
    FormulaTerm *a = &formula->terms[0];
    FormulaTerm *b = &formula->terms[1];
    for (size_t i = 1; i < family->sample_count; i++) {
        const int64_t *x = family->samples[i];
        double ax = term_value(a, x);
        double bx = term_value(b, x);
        double nx = (double)x[number];
        for (size_t j = 0; j < i; j++) {
            const int64_t *y = family->samples[j];
            double ay = term_value(a, y);
            double by = term_value(b, y);
            double ny = (double)y[number];
            double determinant = ax * by - ay * bx;
            if (determinant == 0) continue;
            if (!set_coefficient(a, (nx * by - ny * bx) / determinant)) return false;
            if (!set_coefficient(b, (ax * ny - ay * nx) / determinant)) return false;
            return fits_all(family, formula, number);
        }
    }
    return false;
}

/* Each tries the formulas whose first term has just that degree. */
static bool find_one_term(const Basis *basis, size_t number, size_t wanted, Formula *found) {
    for (size_t i = 0; i < basis->count; i++) {
        if (degree(&basis->products[i]) != wanted) continue;
        *found = (Formula){.terms = {basis->products[i]}};
        if (fit_one_term(basis->family, found, number)) return true;
    }
    return false;
}

static bool find_two_terms(const Basis *basis, size_t number, size_t wanted, Formula *found) {
    for (size_t i = 0; i < basis->count; i++) {
        if (degree(&basis->products[i]) != wanted) continue;
        for (size_t j = 0; j < basis->count; j++) {
            if (degree(&basis->products[j]) > wanted) continue;
            *found = (Formula){.terms = {basis->products[i], basis->products[j]}};
            if (fit_two_terms(basis->family, found, number)) return true;
        }
    }
    return false;
}

/* The simplest that fits. */
static bool find_formula(const Basis *basis, size_t number, bool may_be_sum, Formula *found) {
    for (size_t wanted = 1; wanted <= FACTORS; wanted++)
        if (find_one_term(basis, number, wanted, found)) return true;
    if (!may_be_sum) return false;
    for (size_t wanted = 1; wanted <= FACTORS; wanted++)
        if (find_two_terms(basis, number, wanted, found)) return true;
    return false;
}

/* ---- Finding them all ---- */

/* Symbols are best taken from the inputs' lengths, which are seldom sums; and small ones before their multiples. */
typedef enum { LENGTH_OF_INPUT, LENGTH, STRIDE_OR_OFFSET } UnknownKind;

/* A number that the samples disagree about. */
typedef struct {
    UnknownKind kind;
    int64_t total; /* in all samples */
    size_t number;
    bool is_symbol;
} Unknown;

static int compare_unknowns(const void *left, const void *right) {
    const Unknown *a = left;
    const Unknown *b = right;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    if (a->total != b->total) return a->total < b->total ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

static UnknownKind kind_of(size_t number, size_t node_count) {
    if (!is_length(number)) return STRIDE_OR_OFFSET;
    return number / NUMBERS < node_count ? LENGTH : LENGTH_OF_INPUT;
}

/* Gives every number the formula of a constant, and lists those for which that is wrong. Returns their count. */
static size_t list_unknowns(Family *family, size_t node_count, Unknown *unknowns) {
    size_t count = 0;
    for (size_t i = 0; i < family->count; i++) {
        family->formulas[i] = formula_of_constant(family->samples[0][i]);
        if (fits_all(family, &family->formulas[i], i)) continue;
        unknowns[count] = (Unknown){.kind = kind_of(i, node_count), .number = i};
        for (size_t j = 0; j < family->sample_count; j++)
            unknowns[count].total += family->samples[j][i];
        count++;
    }
    return count;
}

static Basis empty_basis(const Family *family) {
    return (Basis){.family = family, .products = {{.coefficient = 1}}, .count = 1};
}

/* Each gets a formula over the symbols before it, or becomes a symbol. */
static void solve_unknowns(Family *family, Unknown *unknowns, size_t count) {
    qsort(unknowns, count, sizeof *unknowns, compare_unknowns);
    Basis basis = empty_basis(family);
    Formula last = {0}; /* neighbours are often the same */
    for (Unknown *unknown = unknowns; unknown < unknowns + count; unknown++) {
        unknown->is_symbol = false;
        if (!fits_all(family, &last, unknown->number))
            unknown->is_symbol = !find_formula(&basis, unknown->number, unknown->kind != LENGTH_OF_INPUT, &last);
        if (unknown->is_symbol) {
            add_symbol(&basis, unknown->number);
            last = formula_of_symbol(unknown->number);
        }
        family->formulas[unknown->number] = last;
    }
}

/* Whether a symbol among the inputs' lengths is a product of the other lengths' symbols and of earlier ones. */
static bool find_hidden_product(const Family *family, const Unknown *unknowns, size_t count, Formula *product) {
    Basis basis = empty_basis(family);
    for (size_t i = 0; i < count; i++)
        if (unknowns[i].kind == LENGTH && unknowns[i].is_symbol) add_symbol(&basis, unknowns[i].number);
    for (size_t i = 0; i < count; i++) {
        if (unknowns[i].kind != LENGTH_OF_INPUT || !unknowns[i].is_symbol) continue;
        if (find_formula(&basis, unknowns[i].number, false, product)) return true;
        add_symbol(&basis, unknowns[i].number);
    }
    return false;
}

/* An input counts all tokens, but perhaps none counts the sequences, or the tokens of one. As three symbols, their
 * sizes would not be seen to agree. So such factors go among the inputs' lengths. Returns whether there were any. */
static bool promote_hidden_factors(const Family *family, Unknown *unknowns, size_t count) {
    Formula product;
    if (!find_hidden_product(family, unknowns, count, &product)) return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < FACTORS; j++)
            if (product.terms[0].factors[j] == unknowns[i].number + 1) unknowns[i].kind = LENGTH_OF_INPUT;
    }
    return true;
}

static bool fit(Family *family, size_t node_count) {
    Unknown *unknowns = calloc(family->count + 1, sizeof *unknowns);
    if (!unknowns) return false;
    size_t count = list_unknowns(family, node_count, unknowns);
    solve_unknowns(family, unknowns, count);
    if (promote_hidden_factors(family, unknowns, count)) solve_unknowns(family, unknowns, count);
    free(unknowns);
    return true;
}

static bool explains(const Family *family, const int64_t *numbers) {
    for (size_t i = 0; i < family->count; i++)
        if (!gives(&family->formulas[i], numbers, i)) return false;
    return true;
}

/* The oldest makes way if there are too many. */
static bool add_sample(Family *family, const int64_t *numbers) {
    if (family->sample_count == MOST_SAMPLES) {
        free(family->samples[0]);
        family->sample_count--;
        memmove(family->samples, family->samples + 1, family->sample_count * sizeof *family->samples);
    }
    int64_t *sample = calloc(family->count + 1, sizeof *sample);
    if (!sample) return false;
    memcpy(sample, numbers, family->count * sizeof *sample);
    family->samples[family->sample_count] = sample;
    family->sample_count++;
    return true;
}

static bool refit(Family *family, const Outline *outline) {
    family->key = outline->key;
    family->count = outline->count * NUMBERS;
    if (!add_sample(family, outline->numbers)) return false;
    if (!family->formulas) family->formulas = calloc(family->count + 1, sizeof *family->formulas);
    if (!family->formulas) return false;
    return fit(family, outline->node_count);
}

bool family_learn(Family *family, const Outline *outline) {
    if (family->formulas && explains(family, outline->numbers)) return true;
    if (refit(family, outline)) return true;
    family_free(family);
    return false;
}

void family_free(Family *family) {
    for (size_t i = 0; i < family->sample_count; i++)
        free(family->samples[i]);
    free(family->formulas);
    *family = (Family){0};
}
