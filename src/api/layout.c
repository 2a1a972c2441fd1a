/* What the public structs that start with their size must keep to, so that a later release can add fields. */
#include "base/base.h"
#include "decant.h"

/* A program may leave anything in padding, and a field that was added there would read that as a setting. */
#define ASSERT_ENDS_WITH(type, field)                                                              \
    _Static_assert(offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)) == sizeof(type), \
                   #type " must end with " #field ", and with no padding")

ASSERT_ENDS_WITH(decant_options, adapter_count);
ASSERT_ENDS_WITH(decant_batch, segment_count);
ASSERT_ENDS_WITH(decant_segment, logit_rows);
ASSERT_ENDS_WITH(decant_answer_options, constraint);
ASSERT_ENDS_WITH(decant_constraint, tools);
ASSERT_ENDS_WITH(decant_sampling, logit_bias_count);
ASSERT_ENDS_WITH(decant_generation, adapter_scales);
ASSERT_ENDS_WITH(decant_outcome, accepted_tokens);
