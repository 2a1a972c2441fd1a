#include "generate/draft.h"

#include <math.h>

/* ---- The record ---- */

static const float fading = 0.9F;       /* of a record, with each new guess */
static const float prior_tries = 4;     /* what an expectation is worth against a record */
static const float usual_chance = 0.7F; /* of a guess that is not made yet */
static const float idle_fading = 0.99F; /* with each step that has no guess */
static const float fewest_tries = 2;    /* with fewer, a drafter gets a try whatever it costs */

static void fade(GuessRecord *record, float factor) {
    record->tries *= factor;
    record->surplus *= factor;
}

static void record_guess(GuessRecord *record, float expected, bool is_hit) {
    fade(record, fading);
    record->tries += 1;
    record->surplus += (is_hit ? 1.0F : 0.0F) - expected;
}

static float corrected(const GuessRecord *record, float expected) {
    float chance = expected + record->surplus / (record->tries + prior_tries);
    return MIN(MAX(chance, 0.0F), 1.0F);
}

static size_t level_of(float confidence) {
    return MIN((size_t)(confidence * CONFIDENCE_LEVELS), CONFIDENCE_LEVELS - 1);
}

bool draft_check(Draft *draft, size_t index, int32_t picked) {
    assert(index < draft->count);
    float confidence = draft->confidences[index];
    bool is_hit = draft->tokens[index] == picked;
    record_guess(&draft->by_confidence[level_of(confidence)], confidence, is_hit);
    record_guess(&draft->overall, usual_chance, is_hit);
    return is_hit;
}

/* ---- The length ---- */

/* Costs are estimates, and a step of a new length has some of its own. So a draft must begin with a clear gain. */
static const float first_margin = 0.15F;

void draft_begin(Draft *draft, DraftCosts costs, size_t step_tokens, size_t limit) {
    assert(limit <= MOST_DRAFTED);
    if (!draft->count) fade(&draft->overall, idle_fading);
    draft->count = 0;
    draft->worthwhile = 0;
    draft->limit = limit;
    draft->costs = costs;
    draft->chance = 1;
    draft->expected_tokens = (float)step_tokens;
    draft->step_cost = 1 + costs.verifying * (float)(step_tokens - 1);
}

/* Whether one more token, which is right with that chance, raises the tokens to be expected for each unit of cost. */
static bool pays(const Draft *draft, float chance, float cost) {
    return draft->chance * chance * draft->step_cost >= draft->expected_tokens * cost;
}

bool draft_wants_token(const Draft *draft) {
    if (draft->count == draft->limit || draft->worthwhile < draft->count) return false;
    if (draft->costs.guessing == 0) return true;
    if (!draft->count && draft->overall.tries < fewest_tries) return true;
    return pays(draft, corrected(&draft->overall, usual_chance), draft->costs.guessing + draft->costs.verifying);
}

void draft_add(Draft *draft, int32_t token, float confidence) {
    assert(draft->count < draft->limit && draft->worthwhile == draft->count && confidence >= 0);
    draft->tokens[draft->count] = token;
    draft->confidences[draft->count] = confidence;
    draft->count++;
    draft->step_cost += draft->costs.guessing;

    float chance = corrected(&draft->by_confidence[level_of(confidence)], confidence);
    float margin = draft->worthwhile ? 0 : first_margin;
    if (!pays(draft, chance, draft->costs.verifying + margin)) return;
    draft->worthwhile++;
    draft->chance *= chance;
    draft->expected_tokens += draft->chance;
    draft->step_cost += draft->costs.verifying;
}

bool draft_add_likeliest(Draft *draft, const float *logits, size_t width) {
    static const float negligible = -10; /* a logit so far below the greatest is not worth its exponential */
    size_t best = 0;
    for (size_t i = 1; i < width; i++) {
        if (logits[i] > logits[best]) best = i;
    }
    if (!isfinite(logits[best])) return false;
    float total = 0;
    for (size_t i = 0; i < width; i++) {
        float gap = logits[i] - logits[best];
        if (gap > negligible) total += expf(gap);
    }
    draft_add(draft, (int32_t)best, 1 / total);
    return true;
}
