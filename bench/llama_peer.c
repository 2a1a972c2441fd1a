/* `decant bench --json` for llama.cpp, with llama-bench's settings.
 *
 *   llama_peer MODEL THREADS PROMPT GENERATE DEPTH [FLAG...] */
#include <getopt.h>
#include <llama.h>
#include <string.h>

#include "measure.h"
#include "support.h"

enum { ARG_MODEL, ARG_THREADS, ARG_PROMPT, ARG_GENERATE, ARG_DEPTH, ARG_COUNT };

static const struct option FLAGS[] = {
    {.name = "fa", .has_arg = required_argument, .val = 'f'},
    {.name = "no-repack", .val = 'r'},
    {.name = "no-warmup", .val = 'w'},
    {.name = "q8_0-cache", .val = 'q'},
    {.name = "avx2-only", .val = 'a'}, /* fails if llama.cpp was built for more */
    {.name = "backend", .has_arg = required_argument, .val = 'b'},
    {.name = "text-length", .has_arg = required_argument, .val = 'l'}, /* embeds the prompt, cut into such texts */
    {.name = "texts", .has_arg = required_argument, .val = 't'},       /* of those, in a batch */
    {.name = "sequences", .has_arg = required_argument, .val = 's'},   /* that all get each token, in one batch */
    {0},
};

typedef struct {
    struct llama_model_params model_params;
    struct llama_context_params context_params;
    Workload workload;
    int32_t text_length;
    struct llama_context *context;
    struct llama_batch_ext *batch;
    llama_pos length;
} LlamaPeer;

static int32_t sequence_count(const LlamaPeer *peer) { return (int32_t)peer->context_params.n_seq_max; }

static bool add_token(LlamaPeer *peer, int32_t token, llama_seq_id sequence, llama_pos position) {
    int32_t index = llama_batch_ext_add_token(peer->batch, sequence, token);
    if (index < 0) return false;
    return llama_batch_ext_set_pos(peer->batch, index, &position);
}

static bool feed(void *self, const int32_t *tokens, int32_t count) {
    LlamaPeer *peer = self;
    llama_batch_ext_clear(peer->batch);
    for (llama_seq_id sequence = 0; sequence < sequence_count(peer); sequence++) {
        for (int32_t i = 0; i < count; i++) {
            if (!add_token(peer, tokens[i], sequence, peer->length + i)) return false;
        }
        if (!llama_batch_ext_set_output_logits(peer->batch, (sequence + 1) * count - 1, true)) return false;
    }
    peer->length += count;
    if (llama_process(peer->context, LLAMA_PROCESS_TYPE_DECODE, peer->batch) != 0) return false;
    return llama_get_logits_ith(peer->context, -1) != NULL;
}

static bool embed_batch(LlamaPeer *peer, const int32_t *tokens, int32_t count) {
    llama_batch_ext_clear(peer->batch);
    for (int32_t i = 0; i < count; i++) {
        if (!add_token(peer, tokens[i], i / peer->text_length, i % peer->text_length)) return false;
        if (!llama_batch_ext_set_output_embd(peer->batch, i, true)) return false;
    }
    if (llama_process(peer->context, LLAMA_PROCESS_TYPE_ENCODE, peer->batch) != 0) return false;
    return llama_get_embeddings_seq(peer->context, 0) != NULL;
}

static bool embed(void *self, const int32_t *tokens, int32_t count) {
    LlamaPeer *peer = self;
    int32_t most = (int32_t)peer->context_params.n_batch;
    for (int32_t at = 0; at < count; at += most) {
        if (!embed_batch(peer, tokens + at, count - at < most ? count - at : most)) return false;
    }
    return true;
}

static bool reset(void *self) {
    LlamaPeer *peer = self;
    llama_memory_clear(llama_get_memory(peer->context), false);
    peer->length = 0;
    return true;
}

static int32_t go_back(void *self, int32_t length) {
    LlamaPeer *peer = self;
    llama_memory_t memory = llama_get_memory(peer->context);
    if (length >= peer->length) return peer->length;
    if (llama_memory_seq_pos_min(memory, 0) > 0) return 0; /* a window or a state has moved on */
    for (llama_seq_id sequence = 0; sequence < sequence_count(peer); sequence++) {
        if (!llama_memory_seq_rm(memory, sequence, length, -1)) return 0;
    }
    peer->length = length;
    return length;
}

static void log_errors(enum ggml_log_level level, const char *text, void *user) {
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static void demand_avx2_only(void) {
    const char *features = llama_print_system_info();
    if (strstr(features, "AVX512") || strstr(features, "VNNI"))
        exit_with("it is built for more than AVX2; give --avx2-libraries");
}

static void obey_flag(LlamaPeer *peer, int flag, const char *value) {
    struct llama_context_params *params = &peer->context_params;
    switch (flag) {
    case 'f':
        params->flash_attn_type = number(value) ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
        break;
    case 'r': peer->model_params.use_extra_bufts = false; break;
    case 'w': peer->workload.no_warm_up = true; break;
    case 'q':
        params->type_k = GGML_TYPE_Q8_0;
        params->type_v = GGML_TYPE_Q8_0;
        break;
    case 'a': demand_avx2_only(); break;
    case 'b':
        if (!ggml_backend_load(value)) exit_with("cannot load the backend");
        break;
    case 'l': peer->text_length = number(value); break;
    case 's':
    case 't': params->n_seq_max = (uint32_t)number(value); break;
    default: exit(2);
    }
}

static void obey_operands(LlamaPeer *peer, char **operands) {
    Workload *workload = &peer->workload;
    workload->prompt = number(operands[ARG_PROMPT]);
    workload->generate = number(operands[ARG_GENERATE]);
    workload->depth = number(operands[ARG_DEPTH]);
    workload->repetitions = 1;

    struct llama_context_params *params = &peer->context_params;
    params->n_threads = number(operands[ARG_THREADS]);
    params->n_threads_batch = params->n_threads;
    params->swa_full = false;
    params->n_ctx = params->n_seq_max * (uint32_t)(workload->depth + workload->prompt + workload->generate);
    if (peer->text_length) {
        params->embeddings = true;
        params->kv_unified = true;
        params->n_ctx = params->n_seq_max * (uint32_t)peer->text_length;
        params->n_ubatch = params->n_ctx;
    }
    params->n_batch = params->n_ctx;
}

int main(int argc, char **argv) {
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    LlamaPeer peer = {.model_params = llama_model_default_params(), .context_params = llama_context_default_params()};
    int flag;
    while ((flag = getopt_long_only(argc, argv, "", FLAGS, NULL)) != -1)
        obey_flag(&peer, flag, optarg);
    if (argc - optind != ARG_COUNT) return 2;
    obey_operands(&peer, argv + optind);

    struct llama_model *model = llama_model_load_from_file(argv[optind + ARG_MODEL], peer.model_params);
    if (!model) return 1;
    peer.context = llama_init_from_model(model, peer.context_params);
    if (!peer.context) return 1;
    peer.batch = llama_batch_ext_init(peer.context);
    Subject subject = {
        .self = &peer,
        .vocabulary_size = llama_vocab_n_tokens(llama_model_get_vocab(model)),
        .feed = feed,
        .reset = reset,
        .go_back = go_back,
    };
    if (peer.text_length) {
        subject.vocabulary_size = EMBEDDED_TOKEN_IDS;
        subject.feed = embed;
    }
    Figures figures;
    if (!measure(&subject, &peer.workload, &figures)) return 1;
    print_figures_json(&peer.workload, peer.context_params.n_threads, &figures);
    llama_batch_ext_free(peer.batch);
    llama_free(peer.context);
    llama_model_free(model);
    return 0;
}
