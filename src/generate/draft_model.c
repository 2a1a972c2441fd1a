/* Drafts from a smaller model. Each sequence that asks for drafts has a mirror in that model's runtime, which catches
 * up with it only then. */
#include "generate/drafter.h"
#include "runtime/feed.h"

typedef struct {
    Drafter base;
    Runtime *runtime, *target;
    VEC(SequenceId) mirrors; /* by the target's ids; NO_SEQUENCE for none */
    float *logits;           /* a row for each draft */

    /* The drafts that are still growing */
    Draft *drafts[MOST_DRAFTED];
    size_t count;
} ModelDrafter;

/* ---- Mirrors ---- */

static SequenceId mirror_of(const ModelDrafter *drafter, SequenceId id) {
    return (size_t)id < drafter->mirrors.count ? drafter->mirrors.at[id] : NO_SEQUENCE;
}

SequenceId model_drafter_mirror(const Drafter *drafter, SequenceId id) {
    return mirror_of((const ModelDrafter *)drafter, id);
}

static bool fork_mirror(ModelDrafter *drafter, SequenceId id, SequenceId source, size_t length, Error *err) {
    assert(mirror_of(drafter, id) == NO_SEQUENCE);
    while (drafter->mirrors.count <= (size_t)id) {
        if (!vec_push(&drafter->mirrors, NO_SEQUENCE, err)) return false;
    }
    drafter->mirrors.at[id] = runtime_fork(drafter->runtime, source, length, OWNER_SCHEDULER, err);
    return !failed(err);
}

/* A fork that fails only has more to read. */
static void follow_fork(void *user, SequenceId source, SequenceId fork, size_t length) {
    SequenceId mirror = mirror_of(user, source);
    if (mirror != NO_SEQUENCE) fork_mirror(user, fork, mirror, length, &(Error){0});
}

static void release_mirror(void *user, SequenceId id) {
    ModelDrafter *drafter = user;
    if (mirror_of(drafter, id) == NO_SEQUENCE) return;
    runtime_release(drafter->runtime, drafter->mirrors.at[id]);
    drafter->mirrors.at[id] = NO_SEQUENCE;
}

static bool is_drafting(const ModelDrafter *drafter, SequenceId id) {
    for (size_t i = 0; i < drafter->count; i++) {
        if (drafter->drafts[i]->sequence == id) return true;
    }
    return false;
}

static bool evict_idle_mirror(void *user) {
    ModelDrafter *drafter = user;
    for (SequenceId id = 0; (size_t)id < drafter->mirrors.count; id++) {
        if (mirror_of(drafter, id) == NO_SEQUENCE || is_drafting(drafter, id)) continue;
        release_mirror(drafter, id);
        return true;
    }
    return false;
}

/* ---- Catching up ---- */

static void keep_reachable(const ModelDrafter *drafter, SequenceId mirror, CheckpointKind kind) {
    Cache *cache = drafter->runtime->setup.cache;
    if (cache_layout_forgets(cache_layout(cache))) cache_checkpoint(cache, mirror, kind);
}

/* Goes back to what the mirror shares with the answer, and at least before its last token. Gives that length. */
static size_t rewind_mirror(const ModelDrafter *drafter, SequenceId mirror, const Draft *draft) {
    const Sequence *sequence = runtime_sequence(drafter->runtime, mirror);
    size_t most = MIN(sequence->tokens.count, draft->past_count - 1);
    size_t shared = 0;
    while (shared < most && sequence->tokens.at[shared] == draft->past[shared])
        shared++;
    return runtime_rewind(drafter->runtime, mirror, shared);
}

/* Its vocabulary may lack the padding at the end of the target's, and it reads no images. */
static bool knows_tokens(const ModelDrafter *drafter, const int32_t *tokens, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (is_image_token(tokens[i]) || (size_t)tokens[i] >= drafter->runtime->setup.width) return false;
    }
    return true;
}

/* Stops at the checkpoint of the turn on its way. */
static bool feed_mirror(const ModelDrafter *drafter, SequenceId mirror, const Draft *draft, size_t length, size_t end) {
    while (length < end) {
        size_t stop = length < draft->turn_length ? MIN(draft->turn_length, end) : end;
        Segment part = {.sequence = mirror, .tokens = draft->past + length, .count = stop - length};
        if (!runtime_feed(drafter->runtime, &part, 1, &(Error){0})) return false;
        if (stop == draft->turn_length) keep_reachable(drafter, mirror, CHECKPOINT_TURN);
        length = stop;
    }
    return true;
}

typedef enum { CAN_GUESS, IS_BEHIND, CANNOT_FOLLOW } Progress;

/* A mirror that can guess still lacks the tokens of `missing`. */
static Progress catch_up(ModelDrafter *drafter, const Draft *draft, Segment *missing) {
    Error err = {0};
    if (mirror_of(drafter, draft->sequence) == NO_SEQUENCE) fork_mirror(drafter, draft->sequence, 0, 0, &err);
    if (failed(&err)) return CANNOT_FOLLOW;
    SequenceId mirror = mirror_of(drafter, draft->sequence);
    size_t length = rewind_mirror(drafter, mirror, draft);
    if (!knows_tokens(drafter, draft->past + length, draft->past_count - length)) return CANNOT_FOLLOW;

    bool is_behind = draft->past_count - length > draft->most_read;
    size_t end = is_behind ? length + draft->most_read : MAX(length, draft->turn_length);
    if (!feed_mirror(drafter, mirror, draft, length, end)) return CANNOT_FOLLOW;
    *missing = (Segment){.sequence = mirror, .tokens = draft->past + end, .count = draft->past_count - end};
    return is_behind ? IS_BEHIND : CAN_GUESS;
}

/* ---- Guessing ---- */

static bool can_guess_on(const ModelDrafter *drafter, const Draft *draft) {
    return draft_wants_token(draft) && draft->past_count + draft->count <= drafter->runtime->setup.capacity;
}

/* Feeds a segment for each growing draft, and adds a token to it. Leaves the next segments of those that grow on. */
static void guess_next_tokens(ModelDrafter *drafter, Segment *segments) {
    size_t width = drafter->runtime->setup.width;
    for (size_t i = 0; i < drafter->count; i++) {
        segments[i].outputs = 1;
        segments[i].results = drafter->logits + i * width;
    }
    bool has_logits = runtime_feed(drafter->runtime, segments, drafter->count, &(Error){0});

    size_t growing = 0;
    for (size_t i = 0; i < drafter->count; i++) {
        Draft *draft = drafter->drafts[i];
        SequenceId mirror = segments[i].sequence;
        if (!has_logits) {
            draft->is_given_up = true;
            continue;
        }
        if (!draft->count) keep_reachable(drafter, mirror, CHECKPOINT_BRANCH); /* where the guesses start */
        if (!draft_add_likeliest(draft, segments[i].results, MIN(width, drafter->target->setup.width))) continue;
        if (!can_guess_on(drafter, draft)) continue;
        drafter->drafts[growing] = draft;
        segments[growing] = (Segment){.sequence = mirror, .tokens = &draft->tokens[draft->count - 1], .count = 1};
        growing++;
    }
    drafter->count = growing;
}

static void propose(Drafter *base, Draft *const *drafts, size_t count) {
    ModelDrafter *drafter = (ModelDrafter *)base;
    Segment segments[MOST_DRAFTED];
    for (size_t i = 0; i < count; i++) {
        if (!can_guess_on(drafter, drafts[i])) continue;
        size_t place = drafter->count++;
        drafter->drafts[place] = drafts[i];
        Progress progress = catch_up(drafter, drafts[i], &segments[place]);
        if (progress == CANNOT_FOLLOW) drafts[i]->is_given_up = true;
        if (progress != CAN_GUESS) drafter->count--;
    }
    while (drafter->count)
        guess_next_tokens(drafter, segments);
}

/* ---- Making one ---- */

static void destroy(Drafter *base) {
    ModelDrafter *drafter = (ModelDrafter *)base;
    for (SequenceId id = 0; (size_t)id < drafter->mirrors.count; id++)
        release_mirror(drafter, id);
    drafter->target->observer = (RuntimeObserver){0};
    drafter->runtime->evict = NULL;
    free(drafter->mirrors.at);
    free(drafter->logits);
    free(drafter);
}

Drafter *model_drafter_create(Runtime *runtime, Runtime *target, float token_cost, Error *err) {
    static const DrafterClass class = {.propose = propose, .destroy = destroy};
    ModelDrafter *drafter = heap_array(1, sizeof *drafter, err);
    if (!drafter) return NULL;
    drafter->base = (Drafter){.class = &class, .token_cost = token_cost};
    drafter->runtime = runtime;
    drafter->target = target;
    runtime->evict = evict_idle_mirror;
    runtime->evict_user = drafter;
    target->observer = (RuntimeObserver){.user = drafter, .forked = follow_fork, .released = release_mirror};
    drafter->logits = heap_array(MOST_DRAFTED * runtime->setup.width, sizeof *drafter->logits, err);
    if (drafter->logits) return &drafter->base;
    destroy(&drafter->base);
    return NULL;
}
