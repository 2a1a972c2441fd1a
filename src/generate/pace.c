#include "generate/pace.h"

#include "kernels/tiles.h"

/* Prompts may add so much to the time of the answers, up to a step that leaves half a second some margin for noise. */
static const double prompt_seconds = 0.2;
static const double most_step_seconds = 0.3;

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

void pace_record_reading(Pace *pace, StepLoad load, double seconds) {
    pace->token_seconds = seconds / (double)load.tokens;
    pace->depth = load.depth;
    pace->is_stale = false;
}

void pace_record_answering(Pace *pace, double seconds) {
    pace->answer_seconds = seconds;
    pace->is_stale = true;
}

/* Deeper tokens are taken to cost more, but shallower ones no less: a step will show what they do. */
size_t pace_tokens(const Pace *pace, double depth) {
    double growth = MAX((doubling_depth + depth) / (doubling_depth + pace->depth), 1.0);
    double token_seconds = pace->token_seconds * growth;
    if (pace->is_stale) token_seconds *= 2; /* the machine may be busier now, or the text need other experts */
    double step_seconds = MIN(pace->answer_seconds + prompt_seconds, most_step_seconds);
    if (token_seconds * CHUNK_TOKENS <= step_seconds) return CHUNK_TOKENS;
    size_t tokens = (size_t)(step_seconds / token_seconds);
    return tokens - tokens % TILE_TOKENS;
}
