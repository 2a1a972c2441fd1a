/* A program as the manual of this release shows them. It is compiled with the headers beside it, and never changed.
 *   program MODEL FOLDER
 * Converts the model, answers "abc" greedily, runs a graph, and prints what it saw as JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "include/decant.h"
#include "include/decant_graph.h"
#include "include/decant_pass.h"

static decant_error error;

static void require(bool done) {
    if (done) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static void count_cache_writes(void *count, decant_ir *ir) {
    decant_ir_write write;
    size_t found = 0;
    while (decant_ir_cache_write(ir, found, &write)) found++;
    *(size_t *)count = found;
}

static void convert(const decant_model *model, const char *folder) {
    size_t cache_writes = 0;
    decant_options options = DECANT_OPTIONS_INIT;
    options.form = DECANT_FORM_STATEFUL;
    options.overwrite = true;
    options.user = &cache_writes;
    options.pass = count_cache_writes;
    require(decant_model_convert(model, folder, &options, &error) == DECANT_OK);
    printf("\"cache_writes\": %zu,\n", cache_writes);
}

static bool print_token(void *count, int32_t token) {
    printf("%s%d", *(size_t *)count ? ", " : "", token);
    *(size_t *)count += 1;
    return true;
}

static void answer(const decant_model *model) {
    decant_options options = DECANT_OPTIONS_INIT;
    options.exact = true;
    options.threads = 1;
    decant_context *context = decant_context_create(model, &options, &error);
    require(context);
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, NULL, &error);
    require(tokenizer);
    decant_template *chat = decant_template_create(model, NULL, &error);
    require(chat);

    decant_sampling sampling = {.size = sizeof sampling};
    decant_sampling_defaults(model, &sampling);
    sampling.temperature = 0;
    size_t printed = 0;
    decant_generation job = DECANT_GENERATION_INIT;
    const char *conversation = "{\"messages\": [{\"role\": \"user\", \"content\": \"abc\"}]}";
    int32_t *prompt = decant_template_encode(chat, tokenizer, conversation, &job.prompt_length, &error);
    require(prompt);
    job.prompt = prompt;
    job.max_tokens = 8;
    job.sampling = &sampling;
    job.user = &printed;
    job.on_token = print_token;

    decant_outcome outcome = DECANT_OUTCOME_INIT;
    printf("\"answer\": [");
    require(decant_context_generate(context, tokenizer, &job, &outcome, &error) == DECANT_OK);
    printf("],\n\"read_tokens\": %zu, \"hit_the_limit\": %d,\n", outcome.read_tokens,
           outcome.stop == DECANT_STOP_MAX_TOKENS);
    decant_free(prompt);
    decant_template_destroy(chat);
    decant_tokenizer_destroy(tokenizer);
    decant_context_destroy(context);
}

static void multiply(void) {
    static const float weights[2][3] = {{1, 0, -1}, {0, 2, 0}};
    decant_graph *g = decant_graph_create(&error);
    require(g);
    decant_size rows = decant_graph_symbol(g, "rows");
    decant_value x = decant_graph_input(g, "x", DECANT_TYPE_F32, (decant_size[]){3, rows, 1, 1}, NULL, 0);
    decant_value w = decant_graph_weight(g, "w", DECANT_TYPE_F32, (int64_t[]){3, 2, 1, 1}, weights);
    decant_graph_output(g, "y", decant_graph_op(g, "MUL_MAT", (decant_value[]){w, x}, 2, NULL, 0));
    decant_runner *runner = decant_runner_create(g, NULL, &error);
    require(runner);

    float in[3] = {5, 3, 1}, out[2];
    decant_binding input = {"x", {3, 1, 1, 1}, in}, output = {"y", {2, 1, 1, 1}, out};
    require(decant_runner_run(runner, &input, 1, &output, 1, &error) == DECANT_OK);
    printf("\"product\": [%g, %g]\n", out[0], out[1]);
    decant_runner_destroy(runner);
    decant_graph_destroy(g);
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    decant_model *model = decant_model_open(argv[1], &error);
    require(model);
    printf("{\n");
    convert(model, argv[2]);
    answer(model);
    multiply();
    printf("}\n");
    decant_model_close(model);
    return 0;
}
