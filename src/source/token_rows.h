/* Seeing a node as one row for each token, as the steps of a weight op do. */
#ifndef SOURCE_TOKEN_ROWS_H
#define SOURCE_TOKEN_ROWS_H

#include "source/graph.h"

/* The width of the node as `tokens` rows that consist of whole innermost rows, or 0 if it cannot be seen that way. */
int64_t row_width(SizeTable *sizes, const SourceNode *node, Size tokens);

/* The product of its axes from the first symbolic one on, or 1 if it has none. */
Size symbolic_rows(SizeTable *sizes, const SourceNode *node);

/* Whether all of the node lies on its innermost axis. */
static inline bool is_vector(const SourceNode *node) {
    return node->shape[1] == 1 && node->shape[2] == 1 && node->shape[3] == 1;
}

/* How an operand fills the rows of a larger node: each of its values `times` in a row, and all that over and over. */
typedef struct {
    int64_t width, times; /* a width of 0 if it does not fit so */
    bool per_token;       /* or else it is the same for all */
} RowStretch;

RowStretch row_stretch(SizeTable *sizes, const SourceNode *operand, const SourceNode *node, Size tokens);

/* A view that takes `count` values from `start` on, of each run of `length` in its source's rows. */
typedef struct {
    int64_t length, start, count; /* a length of 0 if it is no such view */
} RowSlice;

RowSlice row_slice(const Source *source, SizeTable *sizes, const SourceNode *view, Size tokens);

#endif
