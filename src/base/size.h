/* Symbolic sizes: polynomials with integer coefficients over named symbols, such as 64*tokens + 3.
 *
 * A Size of 0 or more is that number. A negative one is a handle into a SizeTable, which keeps each polynomial once
 * and in one spelling, so `==` compares sizes. On overflow the functions record an error and give 1. */
#ifndef BASE_SIZE_H
#define BASE_SIZE_H

#include "base/text.h"

typedef int64_t Size;

enum { MAX_TERMS = 6, MAX_DEGREE = 4 };

typedef struct {
    int64_t coefficient;
    uint16_t symbols[MAX_DEGREE]; /* numbered from 1, largest first, padded with 0 */
} Term;

typedef struct {
    Term terms[MAX_TERMS]; /* ordered by their symbols, padded with zero terms */
} Polynomial;

typedef struct {
    Error *err;
    VEC(Polynomial) polynomials;
    VEC(const char *) names; /* borrowed; symbol n is at n - 1 */
} SizeTable;

/* Fills an empty table so that the handles of `from` mean the same in it. */
void sizes_copy(SizeTable *sizes, const SizeTable *from);
void sizes_free(SizeTable *sizes);

static inline bool size_is_constant(Size size) { return size >= 0; }
static inline bool size_is_valid(const SizeTable *sizes, Size size) { return size >= -(Size)sizes->polynomials.count; }

Size size_of_integer(SizeTable *sizes, int64_t value); /* which may be negative */
Size size_symbol(SizeTable *sizes, const char *name);
Size size_add(SizeTable *sizes, Size a, Size b);
Size size_subtract(SizeTable *sizes, Size a, Size b);
Size size_multiply(SizeTable *sizes, Size a, Size b);
Size size_product(SizeTable *sizes, const Size *factors, int count);

/* Whether a > b whatever the symbols are, which is known only where the two differ by a constant. */
bool size_exceeds(SizeTable *sizes, Size a, Size b);

/* The part of `a` that `b` divides, term by term, so that a = quotient * b + *remainder. */
Size size_divide(SizeTable *sizes, Size a, Size b, Size *remainder);
bool size_divides(SizeTable *sizes, Size divisor, Size a, Size *quotient); /* `quotient` may be NULL */

/* `size` with `replacement` in place of `symbol`. */
Size size_substitute(SizeTable *sizes, Size size, Size symbol, Size replacement);

Polynomial size_polynomial(const SizeTable *sizes, Size size);
Size size_of_symbol(SizeTable *sizes, uint16_t number);
const char *size_name(const SizeTable *sizes, Size size); /* NULL unless it is one bare symbol */

/* For messages and dumps, as in "[64,9,tokens]". */
typedef struct {
    char text[200];
} SizeText;
SizeText size_text(const SizeTable *sizes, Size size);
SizeText shape_text(const SizeTable *sizes, const Size *dims, int rank);

#endif
