/* Builds softmax(weights * x) by hand, for any number of rows, and runs it on two. */
#include <stdio.h>

#include "decant_graph.h"

int main(void) {
    static const float weights[2][3] = {{1, 0, -1}, {0, 2, 0}};
    decant_error error;
    decant_graph *g = decant_graph_create(&error);
    if (!g) return 1;
    decant_size rows = decant_graph_symbol(g, "rows");
    decant_value x = decant_graph_input(g, "x", DECANT_TYPE_F32, (decant_size[]){3, rows, 1, 1}, NULL, 0);
    decant_value w = decant_graph_weight(g, "w", DECANT_TYPE_F32, (int64_t[]){3, 2, 1, 1}, weights);
    decant_value scores = decant_graph_op(g, "MUL_MAT", (decant_value[]){w, x}, 2, NULL, 0);
    decant_attention_params softmax = {.scale = 1};
    decant_value y = decant_graph_op(g, "SOFT_MAX", &scores, 1, &softmax, sizeof softmax);
    decant_graph_output(g, "y", y);

    float in[2][3] = {{1, 0, 1}, {3, 1, 0}};
    float out[2][2];
    decant_binding input = {.name = "x", .shape = {3, 2, 1, 1}, .data = in};
    decant_binding output = {.name = "y", .shape = {2, 2, 1, 1}, .data = out};
    decant_runner *runner = decant_runner_create(g, NULL, &error); /* reports the graph's first error too */
    if (runner) decant_runner_run(runner, &input, 1, &output, 1, &error);
    if (error.status == DECANT_OK)
        printf("%.3f %.3f\n%.3f %.3f\n", out[0][0], out[0][1], out[1][0], out[1][1]);
    else
        fprintf(stderr, "%s\n", error.message);
    decant_runner_destroy(runner);
    decant_graph_destroy(g);
    return error.status == DECANT_OK ? 0 : 1;
}
