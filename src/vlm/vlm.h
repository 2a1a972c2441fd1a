/* A model and its projector as OpenVINO GenAI's VLMPipeline wants them: a decoder that takes embeddings, and beside it
 * the parts that make those of tokens and of images. */
#ifndef VLM_VLM_H
#define VLM_VLM_H

#include "arch/arch.h"
#include "base/json.h"
#include "passes/pipeline.h"
#include "serialize/export.h"
#include "vision/encoder.h"

typedef struct Vlm Vlm;

/* Adds members to the object of a settings file. */
typedef void VlmDescriber(const Vlm *vlm, json_t *config);

/* What GenAI knows by one model_type. */
typedef struct {
    const char *model_type;
    const char *architectures; /* of the model, parted by spaces */
    const char *kind;          /* of the projector */
    bool has_deepstack;
    const char *markers;      /* the tokens that GenAI writes into a message, parted by spaces */
    const char *placeholders; /* those of them that an image's rows replace */
    VlmPositions positions;
    void (*add_vision)(Vlm *vlm);
    VlmDescriber *describe_model, *describe_images; /* the first may be NULL */
} VlmFamily;

enum { MOST_VLM_PARTS = 4 };

struct Vlm {
    const VlmFamily *family;
    const ModelFile *model, *projector;
    const ModelFile *projector_home; /* whose mapping has the projector's weights */
    const decant_options *options;
    bool links_weights; /* as decant_model_link does */
    Error *err;

    Encoder encoder;
    ModelFacts facts;
    Metadata keys;  /* the model's, for its tokenizer. They have all of the family's markers */
    Text spellings; /* of the tokens in `keys`, if those differ from the file's */
    ExportFile parts[MOST_VLM_PARTS];
    size_t part_count;
    VEC(decant_graph *) graphs; /* which the parts borrow from */
};

/* The caller sets the fields from `model` to `err`, and zeroes the rest. Then it calls these in order, the last one
 * even after a failure. */
bool vlm_add_vision(Vlm *vlm);            /* its errors are about the projector */
decant_graph *vlm_add_language(Vlm *vlm); /* gives the decoder's graph, which stays the Vlm's */
void vlm_free(Vlm *vlm);

VlmDescriber vlm_describe_model;  /* config.json */
VlmDescriber vlm_describe_images; /* preprocessor_config.json */

#endif
