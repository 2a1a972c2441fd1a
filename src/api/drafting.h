/* Choosing and making a context's drafter. */
#ifndef API_DRAFTING_H
#define API_DRAFTING_H

#include "api/instance.h"
#include "base/options.h"
#include "generate/scheduler.h"

/* It starts out zeroed, must not move, and always needs freeing: after the scheduler, and before the target. */
typedef struct {
    Speculation speculation; /* whose drafter it owns; that is NULL for none */
    Instance draft_model;    /* the option draft_model, or the MTP layer; or unused */
} Drafting;

/* Refuses what can be known to be wrong before any model is compiled. */
bool drafting_check(const decant_model *model, const Options *options, Error *err);

/* What the target's graph must give. */
Purpose drafting_purpose(const Options *options);

/* The model whose file has the MTP layer, if that is the drafter. */
const decant_model *drafting_mtp_model(const decant_model *model, const Options *options);

bool drafting_init(Drafting *drafting, Instance *target, const Options *options, Error *err);
void drafting_free(Drafting *drafting);

/* The most that one conversation's drafts add to the memory of a model with so many logits and such a state. */
size_t drafting_bytes(size_t vocabulary_size, size_t state_bytes, const Options *options);

#endif
