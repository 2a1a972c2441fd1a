#include "generate/pace.h"

#include "kernels/tiles.h"

/* No stream is to pause for half a second, even if a step takes twice as long as expected. */
static const double step_seconds = 0.2;

/* The depth at which a token's attention costs as much as its weights. Only the smallest models reach that so soon. */
static const double doubling_depth = 1024;

StepLoad step_load(const Cache *cache, const Batch *batch) {
    StepLoad load = {0};
    for (const Segment *segment = batch->segments; segment < batch->segments + batch->count; segment++) {
        load.tokens += segment->count;
        load.depth += (double)(segment->count * cache_length(cache, segment->sequence));
    }
    if (load.tokens) load.depth /= (double)load.tokens;
    return load;
}

void pace_record(Pace *pace, StepLoad load, double seconds) {
    *pace = (Pace){.token_seconds = seconds / (double)load.tokens, .depth = load.depth};
}

/* Deeper tokens are taken to cost more, but shallower ones no less: a step will show what they do. */
size_t pace_tokens(const Pace *pace, double depth) {
    double growth = MAX((doubling_depth + depth) / (doubling_depth + pace->depth), 1.0);
    double token_seconds = pace->token_seconds * growth;
    if (token_seconds * CHUNK_TOKENS <= step_seconds) return CHUNK_TOKENS;
    size_t tokens = (size_t)(step_seconds / token_seconds);
    return tokens - tokens % TILE_TOKENS;
}
