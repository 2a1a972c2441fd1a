/* A model for testing the cache and the scheduler without OpenVINO. Like the paged ops it keeps all that it knows in
 * the cache's stores, and finds it by the tables. Its logits are a hash of every cell that a token sees and of its
 * state. */
#ifndef TESTS_MOCK_MODEL_H
#define TESTS_MOCK_MODEL_H

#include "runtime/runtime.h"

enum { MOCK_WIDTH = 64, MOCK_CAPACITY = 4096 };

/* The kinds of layer. */
enum { MOCK_FULL = 1, MOCK_WINDOW = 2, MOCK_CHUNKS = 4, MOCK_STATES = 8, MOCK_ALL = 15 };

/* It starts out zeroed, must not move, and always needs freeing. */
typedef struct {
    CacheLayout layout;
    Cache *cache;
    Runtime runtime;
    size_t tokens_run, most_bytes_used, widest_batch;
    size_t steps_run, longest_undoable_step;
    double seconds;               /* that its steps have taken, by the costs below, which start at 0 */
    double step_cost, token_cost; /* in seconds */
    double cell_cost;             /* for a token, of each one before it */
    bool fails_next_step;
    int32_t poison;       /* a token, not 0, whose logits are NaN */
    uint32_t errs_one_in; /* unless this is 0, one row in so many has another likeliest token */
} MockModel;

bool mock_init(MockModel *mock, unsigned layers, size_t limit, Error *err);
void mock_free(MockModel *mock);

/* The logits of the last token, from the tokens alone. */
void mock_logits(const MockModel *mock, const int32_t *tokens, size_t count, float logits[MOCK_WIDTH]);

/* The likeliest token after those. It is no control token of tiny_model. */
int32_t mock_next_token(const MockModel *mock, const int32_t *tokens, size_t count);

#endif
