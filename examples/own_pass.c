/* Converts a model with a pass that takes over the write to one cache, and spells it for a single sequence.
 *   own_pass MODEL FOLDER stateless|stateful */
#include <stdio.h>
#include <string.h>

#include "decant_pass.h"

static void take_over(void *cache, decant_ir *ir) {
    decant_ir_write write;
    for (size_t i = 0; decant_ir_cache_write(ir, i, &write); i++) {
        if (strcmp(write.cache, cache) != 0) continue;
        decant_ir_type one = {"i64", 1, {1}}, list = {"i64", 1, {decant_ir_type_of(ir, write.ids).dims[2]}};
        decant_ir_value flat[] = {write.ids, decant_ir_constant(ir, &one, &(int64_t){-1})};
        decant_ir_value ids =
            decant_ir_op(ir, "Reshape", "opset1", (const char *[]){"special_zero", "false", NULL}, flat, 2, &list);
        decant_ir_value inputs[] = {write.target, ids, write.rows, decant_ir_constant(ir, &one, &(int64_t){2})};
        decant_ir_type type = decant_ir_type_of(ir, write.result);
        decant_ir_replace(ir, write.result, decant_ir_op(ir, "ScatterUpdate", "opset3", NULL, inputs, 4, &type));
    }
}

int main(int argc, char **argv) {
    if (argc < 4) return 2;
    decant_options options = DECANT_OPTIONS_INIT;
    options.form = strcmp(argv[3], "stateful") ? DECANT_FORM_STATELESS : DECANT_FORM_STATEFUL;
    options.exact = true; /* the cache is then f32, as the rows are */
    options.pass = take_over;
    options.user = "cache_k.1";

    decant_error error;
    decant_model *model = decant_model_open(argv[1], &error);
    if (!model || decant_model_convert(model, argv[2], &options, &error)) fprintf(stderr, "%s\n", error.message);
    decant_model_close(model);
    return error.status != DECANT_OK;
}
