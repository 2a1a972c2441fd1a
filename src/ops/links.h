/* The inside of a model's chains, for those who make and run them. They serve one inference at a time. */
#ifndef OPS_LINKS_H
#define OPS_LINKS_H

#include "base/memory.h"
#include "kernels/kernels.h"
#include "ops/chain.h"
#include "ops/meter.h"
#include "ops/paged/paged.h"
#include "ops/tasks.h"

typedef enum { LINK_WEIGHT, LINK_ATTENTION, LINK_RECURRENCE, LINK_TASK, LINK_GATHER, LINK_KINDS } LinkKind;

enum { GATHERED_ROWS, GATHERED_IDS }; /* the inputs of a gather */

typedef struct {
    LinkKind kind;
    union {
        Program *program; /* owned */
        const PagedOp *paged;
        size_t task;
    };
    const uint32_t *ports; /* the chain's values that are its inputs, and then its outputs */
    size_t input_count, output_count;
    Upcoming next_weights; /* of a weight op: those that the chain multiplies first after it */
} Link;

/* Where a value lies. `at` numbers it among those of its home. */
typedef enum { HOME_CONSTANT, HOME_INPUT, HOME_PARAMETER, HOME_OUTPUT, HOME_BUFFER } ValueHome;

typedef struct {
    ValueHome home;
    size_t at;
    size_t width;         /* of a link's output, whose elements have four bytes */
    ProgramBuffer memory; /* in this run */
} ChainValue;

struct Chain {
    struct Chains *all;
    VEC(Link) links;
    VEC(ChainValue) values;
    VEC(ChainOutput) outputs;
};

/* Memory for values within a chain. It grows when a run needs more. */
typedef struct {
    void *data;
    size_t elements;
} ChainBuffer;

/* An input of the model that chains read in place. */
typedef struct {
    const char *name;
    ProgramBuffer memory; /* for the caller to set */
} ChainParameter;

/* An output of the model that stays in a buffer of its own. */
typedef struct {
    const char *name;
    const Chain *chain;
    size_t value;
} ChainResult;

/* It starts out zeroed, and must not move. */
typedef struct Chains {
    VEC(Chain *) chains;
    VEC(ChainBuffer) buffers;
    VEC(ChainParameter) parameters;
    VEC(ChainResult) results;
    Arena arena;
    Kernels kernels;

    bool is_timed;
    double seconds[LINK_KINDS];
    TeamMeter meter;
} Chains;

const char *link_name(LinkKind kind);

/* Call it once the chain has all its links. */
void chain_foresee_weights(Chain *chain);

/* Each gives NULL if there is none of that name. A result is that of the last run. */
ChainParameter *chains_parameter(const Chains *chains, const char *name);
const ProgramBuffer *chains_result(const Chains *chains, const char *name);

/* Frees the buffers, until the next run. */
void chains_release_memory(Chains *chains);
void chains_free(Chains *chains);

#endif
