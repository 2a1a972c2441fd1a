#include "base/size.h"

#include <inttypes.h>
#include <stdio.h>

void sizes_copy(SizeTable *sizes, const SizeTable *from) {
    for (size_t i = 0; i < from->polynomials.count; i++)
        if (!vec_push(&sizes->polynomials, from->polynomials.at[i], sizes->err)) return;
    for (size_t i = 0; i < from->names.count; i++)
        if (!vec_push(&sizes->names, from->names.at[i], sizes->err)) return;
}

void sizes_free(SizeTable *sizes) {
    free(sizes->polynomials.at);
    free(sizes->names.at);
}

static void too_large(SizeTable *sizes) { fail(sizes->err, DECANT_BAD_INPUT, "a size is too large or too complex"); }

static int term_count(const Polynomial *p) {
    int count = 0;
    while (count < MAX_TERMS && p->terms[count].coefficient)
        count++;
    return count;
}

static Polynomial polynomial_of(Term term) { return (Polynomial){.terms = {term}}; }
static Polynomial constant_polynomial(int64_t value) { return polynomial_of((Term){.coefficient = value}); }

Polynomial size_polynomial(const SizeTable *sizes, Size size) {
    if (size_is_constant(size)) return constant_polynomial(size);
    if (!size_is_valid(sizes, size)) return constant_polynomial(1);
    return sizes->polynomials.at[-size - 1];
}

/* The Size that stands for `p`, which is added to the table if it is new. */
static Size intern(SizeTable *sizes, const Polynomial *p) {
    if (failed(sizes->err)) return 1;
    if (!p->terms[0].symbols[0] && p->terms[0].coefficient >= 0) return p->terms[0].coefficient;
    size_t i = 0;
    while (i < sizes->polynomials.count && memcmp(&sizes->polynomials.at[i], p, sizeof *p) != 0)
        i++;
    bool is_new = i == sizes->polynomials.count;
    if (is_new && !vec_push(&sizes->polynomials, *p, sizes->err)) return 1;
    return -(Size)i - 1;
}

static int compare_symbols(const Term *a, const Term *b) { return memcmp(a->symbols, b->symbols, sizeof a->symbols); }

/* Adds a term, keeping the order (the constant comes last) and dropping what cancels. */
static void accumulate(SizeTable *sizes, Polynomial *p, Term term) {
    if (!term.coefficient) return;
    int count = term_count(p);
    int i = 0;
    while (i < count && compare_symbols(&p->terms[i], &term) > 0)
        i++;
    if (i < count && compare_symbols(&p->terms[i], &term) == 0) {
        if (__builtin_add_overflow(p->terms[i].coefficient, term.coefficient, &p->terms[i].coefficient))
            too_large(sizes);
        if (p->terms[i].coefficient) return;
        memmove(&p->terms[i], &p->terms[i + 1], (size_t)(count - i - 1) * sizeof term);
        p->terms[count - 1] = (Term){0};
    } else if (count < MAX_TERMS) {
        memmove(&p->terms[i + 1], &p->terms[i], (size_t)(count - i) * sizeof term);
        p->terms[i] = term;
    } else {
        too_large(sizes);
    }
}

static Term multiply_terms(SizeTable *sizes, Term a, Term b) {
    Term product = {0};
    if (__builtin_mul_overflow(a.coefficient, b.coefficient, &product.coefficient)) too_large(sizes);
    /* The two ordered lists of symbols are merged. */
    int from_a = 0, from_b = 0;
    for (int k = 0; k < MAX_DEGREE; k++) {
        if (a.symbols[from_a] >= b.symbols[from_b])
            product.symbols[k] = a.symbols[from_a++];
        else
            product.symbols[k] = b.symbols[from_b++];
    }
    bool a_has_more = from_a < MAX_DEGREE && a.symbols[from_a];
    bool b_has_more = from_b < MAX_DEGREE && b.symbols[from_b];
    if (a_has_more || b_has_more) too_large(sizes);
    return product;
}

/* sum + a * b */
static Size multiply_add(SizeTable *sizes, Size sum, Polynomial a, Polynomial b) {
    Polynomial result = size_polynomial(sizes, sum);
    for (int i = 0; i < term_count(&a); i++) {
        for (int j = 0; j < term_count(&b); j++)
            accumulate(sizes, &result, multiply_terms(sizes, a.terms[i], b.terms[j]));
    }
    return intern(sizes, &result);
}

Size size_add(SizeTable *sizes, Size a, Size b) {
    return multiply_add(sizes, a, size_polynomial(sizes, b), constant_polynomial(1));
}

Size size_subtract(SizeTable *sizes, Size a, Size b) {
    return multiply_add(sizes, a, size_polynomial(sizes, b), constant_polynomial(-1));
}

bool size_exceeds(SizeTable *sizes, Size a, Size b) { return size_subtract(sizes, a, b) > 0; }

Size size_multiply(SizeTable *sizes, Size a, Size b) {
    return multiply_add(sizes, 0, size_polynomial(sizes, a), size_polynomial(sizes, b));
}

Size size_product(SizeTable *sizes, const Size *factors, int count) {
    Size product = 1;
    for (int i = 0; i < count; i++)
        product = size_multiply(sizes, product, factors[i]);
    return product;
}

Size size_of_integer(SizeTable *sizes, int64_t value) {
    Polynomial p = constant_polynomial(value);
    return intern(sizes, &p);
}

Size size_of_symbol(SizeTable *sizes, uint16_t number) {
    Polynomial p = polynomial_of((Term){.coefficient = 1, .symbols = {number}});
    return intern(sizes, &p);
}

Size size_symbol(SizeTable *sizes, const char *name) {
    size_t i = 0;
    while (i < sizes->names.count && strcmp(sizes->names.at[i], name) != 0)
        i++;
    if (i == UINT16_MAX) too_large(sizes);
    bool is_new = i == sizes->names.count;
    if (is_new && !vec_push(&sizes->names, name, sizes->err)) return 1;
    return size_of_symbol(sizes, (uint16_t)(i + 1));
}

const char *size_name(const SizeTable *sizes, Size size) {
    Polynomial p = size_polynomial(sizes, size);
    const Term *term = &p.terms[0];
    bool bare = term_count(&p) == 1 && term->coefficient == 1 && term->symbols[0] && !term->symbols[1];
    return bare ? sizes->names.at[term->symbols[0] - 1] : NULL;
}

/* The whole part of a / b, which is zero unless a has all of b's symbols. */
static Term divide_terms(Term a, Term b) {
    assert(b.coefficient);
    Term quotient = {.coefficient = a.coefficient / b.coefficient};
    int cancelled = 0, kept = 0;
    for (int i = 0; i < MAX_DEGREE && a.symbols[i]; i++) {
        if (a.symbols[i] == b.symbols[cancelled])
            cancelled++;
        else
            quotient.symbols[kept++] = a.symbols[i];
    }
    bool b_has_more = cancelled < MAX_DEGREE && b.symbols[cancelled];
    return b_has_more ? (Term){0} : quotient;
}

/* The quotient of the first term of `dividend` that `divisor` goes into; or zero. */
static Term first_quotient(Polynomial dividend, Term divisor) {
    for (int i = 0; i < MAX_TERMS; i++) {
        Term quotient = divide_terms(dividend.terms[i], divisor);
        if (quotient.coefficient) return quotient;
    }
    return (Term){0};
}

/* Long division by the divisor's leading term. */
Size size_divide(SizeTable *sizes, Size a, Size b, Size *remainder) {
    Polynomial divisor = size_polynomial(sizes, b);
    Polynomial quotient = {0};
    *remainder = a;
    if (b == 0) return intern(sizes, &quotient);
    for (int round = 0; round < MAX_TERMS; round++) {
        Term step = first_quotient(size_polynomial(sizes, *remainder), divisor.terms[0]);
        if (!step.coefficient) break;
        accumulate(sizes, &quotient, step);
        step.coefficient = -step.coefficient;
        *remainder = multiply_add(sizes, *remainder, polynomial_of(step), divisor);
    }
    return intern(sizes, &quotient);
}

bool size_divides(SizeTable *sizes, Size divisor, Size a, Size *quotient) {
    Size remainder;
    Size result = size_divide(sizes, a, divisor, &remainder);
    if (quotient) *quotient = result;
    return divisor && !remainder;
}

Size size_substitute(SizeTable *sizes, Size size, Size symbol, Size replacement) {
    if (size_is_constant(size)) return size;
    Polynomial p = size_polynomial(sizes, size);
    Size sum = 0;
    for (int i = 0; i < term_count(&p); i++) {
        Size product = 1;
        for (int k = 0; k < MAX_DEGREE && p.terms[i].symbols[k]; k++) {
            Size factor = size_of_symbol(sizes, p.terms[i].symbols[k]);
            product = size_multiply(sizes, product, factor == symbol ? replacement : factor);
        }
        sum = multiply_add(sizes, sum, size_polynomial(sizes, product), constant_polynomial(p.terms[i].coefficient));
    }
    return sum;
}

PRINTF_LIKE(2) static void append(SizeText *out, const char *format, ...) {
    size_t used = strlen(out->text);
    va_list args;
    va_start(args, format);
    vsnprintf(out->text + used, sizeof out->text - used, format, args);
    va_end(args);
}

SizeText size_text(const SizeTable *sizes, Size size) {
    SizeText out = {""};
    Polynomial p = size_polynomial(sizes, size);
    for (int i = 0; i < MAX(term_count(&p), 1); i++) {
        const Term *term = &p.terms[i];
        bool bare = term->symbols[0] && (term->coefficient == 1 || term->coefficient == -1);
        if (i && term->coefficient > 0) append(&out, "+");
        if (bare && term->coefficient < 0) append(&out, "-");
        if (!bare) append(&out, "%" PRId64, term->coefficient);
        for (int k = 0; k < MAX_DEGREE && term->symbols[k]; k++)
            append(&out, "%s%s", k || !bare ? "*" : "", sizes->names.at[term->symbols[k] - 1]);
    }
    return out;
}

SizeText shape_text(const SizeTable *sizes, const Size *dims, int rank) {
    SizeText out = {"["};
    for (int i = 0; i < rank; i++)
        append(&out, "%s%s", i ? "," : "", size_text(sizes, dims[i]).text);
    append(&out, "]");
    return out;
}
