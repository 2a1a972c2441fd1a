/* What libdecant needs of OpenVINO, in C. A bridge implements it for one release, and is loaded on first use.
 * This is private to one build of the libraries. No exception crosses it. */
#ifndef BRIDGE_BRIDGE_H
#define BRIDGE_BRIDGE_H

#include "decant.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "ops/chain.h"

/* In XML that is read from memory, a layer of this type is the constant with the number in its `index`. */
#define BRIDGE_CONSTANT_TYPE "DecantConstant"

/* A layer of this type is the constant at byte `start` of the GGUF file that `file` names. */
#define BRIDGE_LINKED_CONSTANT_TYPE "DecantLinkedConstant"

typedef struct {
    const char *key, *value;
} BridgeProperty;

typedef struct {
    const char *xml;
    const struct Kernels *kernels; /* for weight ops */
    Chain *const *chains;          /* by their numbers; they must outlive the model */

    /* A constant is either borrowed for the life of the model or, where that gives NULL, made into memory of ours. */
    const void *constants;
    const void *(*borrow)(const void *constants, size_t index);
    void (*make)(const void *constants, size_t index, void *out);
} BridgeDocument;

typedef struct {
    const BridgeDocument *document;
    const char *device;
    const BridgeProperty *properties;
    size_t property_count;
    bool paged; /* run SDPAToPagedAttention first */
} BridgeRecipe;

/* An input, as the compiled model has it. */
typedef struct {
    const char *name; /* lasts as long as the model */
    size_t element_bytes, rank;
    int64_t dims[4]; /* -1 where dynamic */
} BridgeInput;

typedef struct {
    const void *data;
    size_t bytes;
} BridgeOutput;

typedef void BridgeReport(void *user, const char *op, double seconds);

typedef struct BridgeModel BridgeModel; /* a compiled model and one request */

typedef struct {
    const char *decant_version;

    BridgeModel *(*compile)(const BridgeRecipe *recipe, decant_error *err);
    void (*destroy)(BridgeModel *model);
    int (*threads)(const BridgeModel *model); /* 0 off the CPU */
    const BridgeInput *(*inputs)(const BridgeModel *model, size_t *count);

    /* Uses `data`, which has the input's own element type, in place until the input is bound again. */
    bool (*bind)(BridgeModel *model, size_t input, size_t rank, const size_t *dims, void *data, decant_error *err);

    bool (*infer)(BridgeModel *model, decant_error *err);

    /* Finds an output, which must have `count` elements. Its memory lasts until the next inference. */
    bool (*output)(BridgeModel *model, const char *name, size_t count, BridgeOutput *output, decant_error *err);
    bool (*reset_state)(BridgeModel *model, decant_error *err);

    /* Each node that has run, with its time in all runs. The model must have been compiled with PERF_COUNT. */
    bool (*profile)(BridgeModel *model, BridgeReport *report, void *user, decant_error *err);

    /* Frees the values inside the model, until the next inference. */
    bool (*release_memory)(BridgeModel *model, decant_error *err);
} Bridge;

DECANT_API extern const Bridge decant_bridge;

/* In libdecant_openvino.so: the bridge to the OpenVINO that the process has, or else to the one that is installed. */
DECANT_API const Bridge *decant_find_bridge(decant_error *err);

#ifdef __cplusplus
}
#endif
#endif
