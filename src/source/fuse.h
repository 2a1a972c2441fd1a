/* The fusion pass: which nodes of a source graph go together into one weight op, and in what order all of them run. */
#ifndef SOURCE_FUSE_H
#define SOURCE_FUSE_H

#include "source/token_rows.h"

typedef enum {
    FUSE_NOTHING,    /* no weight ops at all */
    FUSE_PRODUCTS,   /* one for each use of a weight matrix */
    FUSE_NEIGHBOURS, /* as few as can be, with the usual steps between products */
    FUSE_FUNCTIONS,  /* also differences and functions of one value, which no export has as steps */
    FUSE_EVERYTHING  /* also routing, slices and more functions, and groups with no weights. It breaks the patterns that
                        OpenVINO and the tasks look for, so it is for a paged graph */
} Fusion;

/* A node brings at most six steps to a program, with its inputs and a store. */
enum { MAX_GROUP_NODES = 32 };

typedef struct {
    VEC(uint32_t) order; /* the nodes that an output needs, each after its inputs; a group's are next to each other */
    uint32_t *groups;    /* for each node, its weight op, numbered from 1; or 0 */
    bool *escapes;       /* for each node, whether it is read from outside its group */
    VEC(Size) tokens;    /* for group g, at g - 1: how many rows each of its values has */
} FusionPlan;

/* `sizes` is a copy of the source's, and takes any error. The plan starts out zeroed, and always needs freeing. */
bool fusion_plan_make(FusionPlan *plan, const Source *source, SizeTable *sizes, Fusion fusion);
void fusion_plan_free(FusionPlan *plan);

#endif
