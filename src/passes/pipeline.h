/* A source graph's whole way to an IR that OpenVINO can read. */
#ifndef PASSES_PIPELINE_H
#define PASSES_PIPELINE_H

#include "ir/ir.h"

/* What GenAI's VLMPipeline gives a decoder as position_ids. */
typedef enum {
    NOT_FOR_VLM,
    VLM_POSITIONS_PLAIN,
    VLM_POSITIONS_UNRELIABLE, /* a prompt's count from 1, and the answer's go on as if they had counted from 0 */
    VLM_POSITIONS_MROPE,      /* [3, sequences, tokens] */
    VLM_POSITIONS_PLAIN_AND_MROPE
} VlmPositions;

typedef struct {
    const decant_options *options; /* for `exact`, `no_fusion`, `keep_caches`, the pass and dumps */
    decant_form form;
    bool packed;
    bool is_paged;            /* the graph has been through source_page */
    bool keep_output_rows;    /* in the genai form, where there is otherwise a row of logits for every token */
    bool keep_cache_writes;   /* as SetRows ops, for the frontend to lower */
    bool exported;            /* so the genai form must suit GenAI itself */
    bool is_folder_for_genai; /* which may load it with any settings */
    decant_pooling pooling;   /* inside a model of the genai form; by default there is none */
    bool reranks;             /* what that pooling gives is a pair's logit */
    VlmPositions vlm;         /* of a graph that was built for VLMPipeline */
    const char *architecture; /* for messages; NULL for a graph that no file made */
    Str tokenizer_keys;       /* for rt_info, unless it is empty */
    bool tasks;               /* if it is packed, the model may have task ops, and then needs a task table */
    bool guards_cells;        /* as in Aims */
    bool is_from_file;        /* likewise */
    struct Chains *chains;    /* gets the chains of a model that has paged ops or tasks, and must outlive it */
} Target;

static inline bool has_chains(const Target *target) { return target->is_paged || (target->tasks && target->packed); }

/* For a model that someone else will run. */
Target export_target(const decant_options *options, decant_form default_form);

const char *pipeline_step_name(size_t index); /* NULL past the last */

/* The IR borrows from the graph, and records any later errors in `err` too. */
Ir *pipeline_run(const decant_graph *graph, const Target *target, Error *err);

#endif
