/* Drafts from the conversation. Each token is the one that followed the longest earlier match of the last tokens. */
#include "generate/drafter.h"

enum { LONGEST_MATCH = 16 };

/* About how often that token is right, by the length of a match in the prompt. */
static const float confidence_by_length[LONGEST_MATCH + 1] = {
    0, 0.35F, 0.53F, 0.64F, 0.72F, 0.78F, 0.82F, 0.85F, 0.88F, 0.90F, 0.92F, 0.93F, 0.94F, 0.95F, 0.96F, 0.97F, 0.98F};

/* The end of the answer, and then the draft so far. */
typedef struct {
    int32_t tokens[LONGEST_MATCH + MOST_DRAFTED];
    size_t count;
} Tail;

typedef struct {
    size_t length;
    size_t next;    /* the place of the token that followed it */
    bool has_rival; /* a match as long was followed by another token */
} Match;

static size_t match_length(const int32_t *past, size_t end, const Tail *tail) {
    size_t most = MIN(MIN(end, tail->count), LONGEST_MATCH);
    size_t length = 0;
    while (length < most && past[end - 1 - length] == tail->tokens[tail->count - 1 - length])
        length++;
    return length;
}

/* Of equally long ones, the latest. */
static Match longest_match(const Draft *draft, const Tail *tail) {
    int32_t last = tail->tokens[tail->count - 1];
    Match best = {0};
    for (size_t end = draft->past_count - 1; end && best.length < LONGEST_MATCH; end--) {
        if (draft->past[end - 1] != last) continue;
        size_t length = match_length(draft->past, end, tail);
        if (length > best.length)
            best = (Match){.length = length, .next = end};
        else if (length == best.length && draft->past[end] != draft->past[best.next])
            best.has_rival = true;
    }
    return best;
}

/* An answer repeats its own words by chance more often than the prompt's, so such a match has half the odds. */
static float confidence_in(const Draft *draft, Match match) {
    static const float with_rival = 0.3F;
    float confidence = confidence_by_length[match.length];
    if (match.next >= draft->turn_length) confidence /= 2 - confidence;
    return match.has_rival ? with_rival * confidence : confidence;
}

static void fill_draft(Draft *draft) {
    Tail tail = {.count = MIN(draft->past_count, LONGEST_MATCH)};
    memcpy(tail.tokens, draft->past + draft->past_count - tail.count, tail.count * sizeof *tail.tokens);
    while (draft_wants_token(draft)) {
        Match match = longest_match(draft, &tail);
        if (!match.length || is_image_token(draft->past[match.next])) return;
        draft_add(draft, draft->past[match.next], confidence_in(draft, match));
        tail.tokens[tail.count++] = draft->past[match.next];
    }
}

static void propose(Drafter *drafter, Draft *const *drafts, size_t count) {
    for (size_t i = 0; i < count; i++)
        fill_draft(drafts[i]);
}

static void destroy(Drafter *drafter) { free(drafter); }

Drafter *ngram_drafter_create(Error *err) {
    static const DrafterClass class = {.propose = propose, .destroy = destroy};
    Drafter *drafter = heap_array(1, sizeof *drafter, err);
    if (drafter) *drafter = (Drafter){.class = &class, .token_cost = 0};
    return drafter;
}
