/* One step's tokens, and the tables that tell the model where their sequences lie. */
#ifndef CACHE_BATCH_H
#define CACHE_BATCH_H

#include "cache/image_spans.h"
#include "cache/layout.h"

typedef int32_t SequenceId;
enum { NO_SEQUENCE = -1 };

/* Tokens to append to one sequence. */
typedef struct {
    SequenceId sequence;
    const int32_t *tokens;
    size_t count;    /* at least 1 */
    size_t undoable; /* the last so many may be rewound, until the sequence's next step */
    size_t outputs;  /* the last so many have their results written */
    float *results;

    /* Those of the whole sequence, or NULL. A span that sees both ways runs to its end, in a segment of its own. */
    const ImageSpans *images;
} Segment;

/* A batch is ragged: the tokens of its segments lie end to end. No sequence comes twice. */
typedef struct {
    const Segment *segments;
    size_t count;
} Batch;

/* A segment gets its last row even if nobody wants it: some of OpenVINO's ops cannot do with none, and the row shows
 * whether the sequence is still sound. */
static inline size_t rows_computed(const Segment *segment) { return MAX(segment->outputs, 1); }

static inline size_t batch_rows_computed(const Batch *batch) {
    size_t rows = 0;
    for (size_t i = 0; i < batch->count; i++)
        rows += rows_computed(&batch->segments[i]);
    return rows;
}

typedef VEC(int32_t) Table;

/* These are the tables of OpenVINO's paged ops, which ours take too. A table of begins has each segment's first place
 * in another list, and then the length of that list. */
typedef struct {
    Table past_lengths;
    Table token_begins;
    Table blocks[MOST_GROUPS]; /* one for each BLOCK_TOKENS cells, old and new; or -1 behind a window */
    Table block_begins;        /* of every group */

    /* For each segment: the slot to read, the one to write, and those for the states after earlier tokens, the newest
     * first. The first two may be the same. */
    Table slots;
    Table slot_begins;
} BlockTables;

/* The inputs that take them. The names are OpenVINO's, but for the blocks of groups after the first. */
#define PAST_LENGTHS_INPUT "past_lens"
#define TOKEN_BEGINS_INPUT "subsequence_begins"
#define BLOCK_BEGINS_INPUT "block_indices_begins"
#define SLOTS_INPUT "la.block_indices"
#define SLOT_BEGINS_INPUT "la.block_indices_begins"

/* For each token: 1 if it is of an image that sees both ways, and else 0. The name is GenAI's. */
#define TOKEN_TYPES_INPUT "token_type_ids"

static inline const char *blocks_input(size_t group) {
    static const char *const names[MOST_GROUPS] = {"block_indices", "block_indices.1", "block_indices.2",
                                                   "block_indices.3"};
    return names[group];
}

#endif
