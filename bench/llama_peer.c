/* `decant bench --json` for llama.cpp, with its default settings, which are llama-bench's.
 *
 *   llama_peer MODEL THREADS PROMPT GENERATE DEPTH FLASH_ATTENTION [BACKEND_LIBRARY] */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>

#include "measure.h"

enum { ARG_MODEL = 1, ARG_THREADS, ARG_PROMPT, ARG_GENERATE, ARG_DEPTH, ARG_FLASH_ATTENTION, ARG_BACKEND, ARG_COUNT };

typedef struct {
    struct llama_context *context;
    struct llama_batch_ext *batch;
    llama_pos length;
} LlamaPeer;

static bool feed(void *self, const int32_t *tokens, int32_t count) {
    LlamaPeer *peer = self;
    llama_batch_ext_clear(peer->batch);
    for (int32_t i = 0; i < count; i++) {
        if (llama_batch_ext_add_token(peer->batch, 0, tokens[i]) != i) return false;
        if (!llama_batch_ext_set_pos(peer->batch, i, &peer->length)) return false;
        peer->length++;
    }
    if (!llama_batch_ext_set_output_logits(peer->batch, count - 1, true)) return false;
    if (llama_process(peer->context, LLAMA_PROCESS_TYPE_DECODE, peer->batch) != 0) return false;
    return llama_get_logits_ith(peer->context, -1) != NULL;
}

static bool reset(void *self) {
    LlamaPeer *peer = self;
    llama_memory_clear(llama_get_memory(peer->context), false);
    peer->length = 0;
    return true;
}

static void log_errors(enum ggml_log_level level, const char *text, void *user) {
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static int32_t number(const char *text) { return (int32_t)strtol(text, NULL, 10); }

int main(int argc, char **argv) {
    bool has_backend = argc == ARG_COUNT;
    if (!has_backend && argc != ARG_BACKEND) return 2;
    Workload workload = {
        .prompt = number(argv[ARG_PROMPT]),
        .generate = number(argv[ARG_GENERATE]),
        .depth = number(argv[ARG_DEPTH]),
        .repetitions = 1,
    };
    struct llama_context_params params = llama_context_default_params();
    params.n_threads = number(argv[ARG_THREADS]);
    params.n_threads_batch = params.n_threads;
    params.n_ctx = (uint32_t)(workload.depth + workload.prompt + workload.generate);
    params.n_batch = params.n_ctx;
    params.flash_attn_type =
        number(argv[ARG_FLASH_ATTENTION]) ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;

    llama_log_set(log_errors, NULL);
    llama_backend_init();
    if (has_backend && !ggml_backend_load(argv[ARG_BACKEND])) return 1;
    struct llama_model *model = llama_model_load_from_file(argv[ARG_MODEL], llama_model_default_params());
    if (!model) return 1;
    LlamaPeer peer = {.context = llama_init_from_model(model, params)};
    if (!peer.context) return 1;
    peer.batch = llama_batch_ext_init(peer.context);
    Subject subject = {
        .self = &peer,
        .vocabulary_size = llama_vocab_n_tokens(llama_model_get_vocab(model)),
        .feed = feed,
        .reset = reset,
    };
    Figures figures;
    if (!measure(&subject, &workload, &figures)) return 1;
    print_figures_json(&workload, params.n_threads, &figures);
    llama_batch_ext_free(peer.batch);
    llama_free(peer.context);
    llama_model_free(model);
    return 0;
}
