/* `decant bench --json` for llama.cpp, with its default settings, which are llama-bench's.
 *
 *   llama_peer MODEL THREADS PROMPT GENERATE DEPTH FLASH_ATTENTION [BACKEND_LIBRARY] */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>

#include "measure.h"

typedef struct {
    struct llama_context *context;
    struct llama_batch_ext *batch;
    llama_pos length;
} Peer;

static bool feed(void *self, const int32_t *tokens, int32_t count) {
    Peer *peer = self;
    llama_batch_ext_clear(peer->batch);
    for (int32_t i = 0; i < count; i++, peer->length++)
        if (llama_batch_ext_add_token(peer->batch, 0, tokens[i]) != i ||
            !llama_batch_ext_set_pos(peer->batch, i, &peer->length))
            return false;
    return llama_batch_ext_set_output_logits(peer->batch, count - 1, true) &&
           !llama_process(peer->context, LLAMA_PROCESS_TYPE_DECODE, peer->batch) &&
           llama_get_logits_ith(peer->context, -1);
}

static bool reset(void *self) {
    Peer *peer = self;
    llama_memory_clear(llama_get_memory(peer->context), false);
    peer->length = 0;
    return true;
}

static void log_errors(enum ggml_log_level level, const char *text, void *user) {
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static int32_t number(const char *text) { return (int32_t)strtol(text, NULL, 10); }

int main(int argc, char **argv) {
    if (argc != 7 && argc != 8) return 2;
    Workload workload = {number(argv[3]), number(argv[4]), number(argv[5]), .repetitions = 1};
    struct llama_context_params params = llama_context_default_params();
    params.n_threads = params.n_threads_batch = number(argv[2]);
    params.n_ctx = params.n_batch = (uint32_t)(workload.depth + workload.prompt + workload.generate);
    params.flash_attn_type = number(argv[6]) ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;

    llama_log_set(log_errors, NULL);
    llama_backend_init();
    if (argc == 8 && !ggml_backend_load(argv[7])) return 1;
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    Peer peer = {.context = model ? llama_init_from_model(model, params) : NULL};
    if (!peer.context) return 1;
    peer.batch = llama_batch_ext_init(peer.context);
    Subject subject = {&peer, llama_vocab_n_tokens(llama_model_get_vocab(model)), feed, reset, NULL};
    Figures figures;
    if (!measure(&subject, &workload, &figures)) return 1;
    print_figures_json(&workload, params.n_threads, &figures);
    llama_batch_ext_free(peer.batch);
    llama_free(peer.context);
    llama_model_free(model);
    return 0;
}
