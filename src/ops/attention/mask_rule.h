/* Masks as rules: which cells a token sees follows from its position alone. */
#ifndef OPS_ATTENTION_MASK_RULE_H
#define OPS_ATTENTION_MASK_RULE_H

#include "base/base.h"
#include "decant_graph.h"

enum { BLOCK_TOKENS = 32 }; /* the cells in a block of the cache; OpenVINO's PagedAttention takes no other count */

/* The fields mean what those of decant_input_params do. */
typedef struct {
    decant_reach reach;
    size_t window;
    bool distances;
    bool images_both_ways;
} MaskRule;

typedef struct {
    size_t first, end;
} CellRange;

/* Neither end of the range ever falls as the position grows. `length` is that of the whole sequence. */
static inline CellRange visible_cells(MaskRule rule, size_t position, size_t length) {
    if (rule.reach == DECANT_REACH_BOTH_WAYS) {
        size_t half = rule.window ? rule.window / 2 : length;
        return (CellRange){position - MIN(position, half), MIN(position + half + 1, length)};
    }
    size_t end = position + 1;
    if (!rule.window) return (CellRange){0, end};
    if (rule.reach == DECANT_REACH_CHUNK) return (CellRange){position - position % rule.window, end};
    return (CellRange){end - MIN(end, rule.window), end};
}

#endif
