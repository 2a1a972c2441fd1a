/* Converts a model with a pass that takes over the write to one cache, and spells it for a single sequence.
 *   own_pass MODEL FOLDER stateless|stateful */
#include <stdio.h>
#include <string.h>

#include "decant_pass.h"

enum { ROW_AXIS = 2 }; /* of a cache and of its ids */

static decant_ir_value constant_of(decant_ir *ir, int64_t value) {
    decant_ir_type type = {.element = "i64", .rank = 1, .dims = {1}};
    return decant_ir_constant(ir, &type, &value);
}

static decant_ir_value flatten_ids(decant_ir *ir, decant_ir_value ids) {
    decant_size count = decant_ir_type_of(ir, ids).dims[ROW_AXIS];
    decant_ir_type list = {.element = "i64", .rank = 1, .dims = {count}};
    const char *attributes[] = {"special_zero", "false", NULL};
    decant_ir_value inputs[] = {ids, constant_of(ir, -1)};
    return decant_ir_op(ir, "Reshape", "opset1", attributes, inputs, 2, &list);
}

static void take_over(void *cache, decant_ir *ir) {
    decant_ir_write write;
    for (size_t i = 0; decant_ir_cache_write(ir, i, &write); i++) {
        if (strcmp(write.cache, cache) != 0) continue;
        decant_ir_value ids = flatten_ids(ir, write.ids);
        decant_ir_value inputs[] = {write.target, ids, write.rows, constant_of(ir, ROW_AXIS)};
        decant_ir_type type = decant_ir_type_of(ir, write.result);
        decant_ir_value scatter = decant_ir_op(ir, "ScatterUpdate", "opset3", NULL, inputs, 4, &type);
        decant_ir_replace(ir, write.result, scatter);
    }
}

int main(int argc, char **argv) {
    if (argc < 4) return 2;
    const char *path = argv[1];
    const char *folder = argv[2];
    const char *form = argv[3];
    decant_options options = DECANT_OPTIONS_INIT;
    options.form = strcmp(form, "stateful") == 0 ? DECANT_FORM_STATEFUL : DECANT_FORM_STATELESS;
    options.exact = true; /* the cache is then f32, as the rows are */
    options.pass = take_over;
    options.user = "cache_k.1";

    decant_error error;
    decant_model *model = decant_model_open(path, &error);
    if (model) decant_model_convert(model, folder, &options, &error);
    if (error.status != DECANT_OK) fprintf(stderr, "%s\n", error.message);
    decant_model_close(model);
    return error.status == DECANT_OK ? 0 : 1;
}
