/* The inputs through which a model takes images. arch/arch.h describes them. */
#ifndef RUNTIME_IMAGE_INPUTS_H
#define RUNTIME_IMAGE_INPUTS_H

#include "cache/batch.h"
#include "openvino/compiled.h"

/* It starts out zeroed, and always needs freeing. */
typedef struct {
    size_t parts; /* 0 if the model takes no images */
    size_t width; /* of one part */

    /* Of one step */
    VEC(float) rows; /* [parts][tokens][width] */
    VEC(float) is_text;
    Table rope_positions; /* [4][tokens] */
} ImageInputs;

void image_inputs_init(ImageInputs *inputs, const Compiled *compiled);
void image_inputs_free(ImageInputs *inputs);

/* Does nothing for a model that takes no images. */
bool image_inputs_bind(ImageInputs *inputs, const Compiled *compiled, const Batch *batch, const BlockTables *tables,
                       Error *err);

#endif
