/* From a source graph to a stateless IR. */
#ifndef TRANSLATE_TRANSLATE_H
#define TRANSLATE_TRANSLATE_H

#include "ir/ir.h"
#include "source/fuse.h"

typedef struct {
    bool exact;
    bool makes_masks;               /* a later pass builds each input that has the role of a mask */
    bool pages_mamba;               /* Mamba-2 layers take the form that can be paged */
    const char *obstacle_to_paging; /* one that lies outside the attentions; or NULL */
    bool whole_zero_points;
    bool for_npu;       /* weights take the layouts that GenAI's NPU pipeline can unpack */
    bool tasks;         /* whoever runs the model gives it a task table */
    bool is_for_chains; /* its weight ops are never stored, so any format will do */
    bool guards_cells;  /* masked cells may hold anything, and no cache is to fuse with OpenVINO's attention */
    bool is_from_file;  /* so a weight that is not finite is damage, and not a constant that its author chose */
} Aims;

/* Why OpenVINO cannot page a FLASH_ATTN_EXT, or NULL. */
const char *obstacle_to_paging(const Source *source, const SourceNode *n);

/* Fills an empty IR. The plan's groups become weight ops, and all other nodes standard ones. */
bool translate(Ir *g, const Source *source, const FusionPlan *plan, Aims aims);

#endif
