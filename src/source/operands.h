/* The places of the inputs of each op whose inputs differ in kind. ops.def has their shapes, and docs/ops.md says which
 * may be missing. */
#ifndef SOURCE_OPERANDS_H
#define SOURCE_OPERANDS_H

/* ---- Moving data ---- */

enum { CPY_FROM, CPY_TARGET };
enum { SET_WHOLE, SET_PART };      /* and ACC */
enum { LOOKUP_TABLE, LOOKUP_IDS }; /* GET_ROWS */
enum { SET_ROWS_NEW, SET_ROWS_IDS, SET_ROWS_TARGET };

/* ---- Arithmetic ---- */

enum { GLU_GATE, GLU_UP };                              /* every gated unit */
enum { MUL_MAT_MATRIX, MUL_MAT_X, MUL_MAT_EXPERT_IDS }; /* and OUT_PROD. Only MUL_MAT_ID has ids */
enum { ADD_ID_X, ADD_ID_BIASES, ADD_ID_IDS };

/* ---- Attention ---- */

enum { ROPE_HEADS, ROPE_POSITIONS, ROPE_FREQUENCY_FACTORS };
enum { SOFT_MAX_X, SOFT_MAX_MASK, SOFT_MAX_SINKS };
enum { FLASH_Q, FLASH_K, FLASH_V, FLASH_MASK, FLASH_SINKS, FLASH_CELLS };
enum { INDEXER_Q, INDEXER_K, INDEXER_WEIGHTS, INDEXER_MASK };
enum { TOP_K_MASK_MASK, TOP_K_MASK_PICKS, TOP_K_MASK_SCORES, TOP_K_MASK_BLOCKS, TOP_K_MASK_EXTRA_CELLS };

/* ---- Recurrences ---- */

enum { SSM_CONV_X, SSM_CONV_KERNELS };
enum { SSM_SCAN_STATES, SSM_SCAN_X, SSM_SCAN_DT, SSM_SCAN_A, SSM_SCAN_B, SSM_SCAN_C, SSM_SCAN_IDS };
enum { GATED_DELTA_Q, GATED_DELTA_K, GATED_DELTA_V, GATED_DELTA_GATE, GATED_DELTA_BETA, GATED_DELTA_STATE };
enum { WKV6_K, WKV6_V, WKV6_R, WKV6_BONUS, WKV6_DECAY, WKV6_STATE };
enum { WKV7_R, WKV7_DECAY, WKV7_K, WKV7_V, WKV7_A, WKV7_B, WKV7_STATE };
enum { GLA_K, GLA_V, GLA_Q, GLA_GATE, GLA_STATE }; /* GATED_LINEAR_ATTN */

/* A recurrence's result has two parts, which are also its ports after 0. */
enum { PART_OF_OUTPUTS, PART_OF_STATES };
enum { PORT_OF_OUTPUTS = 1 + PART_OF_OUTPUTS, PORT_OF_STATES = 1 + PART_OF_STATES };

/* ---- Hyper-connections ---- */

enum { HC_COMB_MIXES, HC_COMB_SCALES, HC_COMB_BASES };
enum { HC_PRE_STREAMS, HC_PRE_WEIGHTS };
enum { HC_POST_X, HC_POST_STREAMS, HC_POST_WEIGHTS, HC_POST_MIX };

/* ---- Images ---- */

enum { CONV_KERNELS, CONV_IMAGE };                          /* the convolutions, their transposes and IM2COL */
enum { REL_POS_SCORES, REL_POS_BY_COLUMN, REL_POS_BY_ROW }; /* ADD_REL_POS */

#endif
