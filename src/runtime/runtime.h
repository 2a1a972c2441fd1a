/* The sequences of one compiled model: their tokens, and the steps that add to them. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "cache/cache.h"
#include "runtime/adapter_scales.h"

typedef enum { OWNER_NONE, OWNER_CALLER, OWNER_SCHEDULER } SequenceOwner;

typedef struct {
    SequenceOwner owner; /* none for an id that is not in use */
    VEC(int32_t) tokens; /* those in the cache */

    /* The tokens before the first step whose logits were not finite. In OpenVINO's attention, a value that is not
     * finite also spoils the earlier tokens of its step, so no more than these are used again. */
    size_t sound_length;
    bool has_sound_logits; /* from its last step */
    bool is_spoilt;        /* a step failed half-way, so none of it can be trusted */

    AdapterScales adapter_scales; /* of all its tokens, so they may change only while it has none */
} Sequence;

/* Runs a batch whose places have been reserved. Gives rows_computed() rows for each segment, which last until the next
 * call; or NULL. */
typedef const float *ModelStep(void *model, const Batch *batch, const BlockTables *tables, size_t floats, Error *err);

typedef struct {
    Cache *cache; /* fresh; it is borrowed, as is `model` */
    ModelStep *step;
    void *model;
    size_t width;    /* of a row of results */
    size_t capacity; /* the most tokens in a sequence */
    bool gives_logits;
    bool uses_f16; /* somewhere, so that a value may overflow */
} RuntimeSetup;

/* What keeps something of its own for each sequence, as a drafter may. It is told of each fork and release, whoever
 * asked for it, once that is made. A sequence that gets other adapter scales counts as released. The observer cannot
 * fail, and must not change this runtime. Either function may be NULL. */
typedef struct {
    void *user;
    void (*forked)(void *user, SequenceId source, SequenceId fork, size_t length);
    void (*released)(void *user, SequenceId id);
} RuntimeObserver;

/* It starts out zeroed, and always needs freeing. Sequence 0 always exists. */
typedef struct {
    RuntimeSetup setup;
    VEC(Sequence) sequences; /* by id */

    /* Releases some memory of the cache that is only kept in case, and gives whether there was any; or NULL. */
    bool (*evict)(void *user);
    void *evict_user;

    RuntimeObserver observer;
} Runtime;

bool runtime_init(Runtime *runtime, RuntimeSetup setup, Error *err);
void runtime_free(Runtime *runtime);

/* The pointer lasts until the next fork. */
static inline Sequence *runtime_sequence(const Runtime *runtime, SequenceId id) {
    assert(id >= 0 && (size_t)id < runtime->sequences.count && runtime->sequences.at[id].owner != OWNER_NONE);
    return &runtime->sequences.at[id];
}

/* As the cache's functions, but they never go back to tokens that are not sound. */
size_t runtime_reachable(const Runtime *runtime, SequenceId id, size_t length);
size_t runtime_rewind(Runtime *runtime, SequenceId id, size_t length);
SequenceId runtime_fork(Runtime *runtime, SequenceId id, size_t length, SequenceOwner owner, Error *err);
void runtime_release(Runtime *runtime, SequenceId id);

/* For a sequence that is empty, or has those already. */
void runtime_set_adapter_scales(Runtime *runtime, SequenceId id, const AdapterScales *scales);

/* Evicts until the batch fits, and gives whether it does. */
bool runtime_make_room(Runtime *runtime, const Batch *batch);

/* Appends a batch of checked tokens, and writes its results. Where the cache has no room, nothing changes; any later
 * failure spoils the batch's sequences. Logits that are not finite are no failure here. */
bool runtime_step(Runtime *runtime, const Batch *batch, Error *err);

/* Records that `results` are not finite, with the likely cause and the way out. */
bool fail_not_finite(const Runtime *runtime, const char *results, Error *err);
bool fail_values_not_finite(bool uses_f16, const char *results, Error *err);

#endif
