/* llama.cpp on the plug-in alone, with an f32 cache. It writes each token's logits to standard output, as raw f32.
 *
 *   llama_host PLUGIN MODEL FLASH_ATTENTION PREFILL ID...
 *
 * The first PREFILL ids are one batch, and the others come singly. */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>

enum { ARG_PLUGIN = 1, ARG_MODEL, ARG_FLASH_ATTENTION, ARG_PREFILL, ARG_IDS };
enum { MOST_TOKENS = 256 };

static int32_t number(const char *text) { return (int32_t)strtol(text, NULL, 10); }

static void log_errors(enum ggml_log_level level, const char *text, void *user) {
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static bool feed(struct llama_context *context, struct llama_batch_ext *batch, char **ids, llama_pos first,
                 int32_t count) {
    llama_batch_ext_clear(batch);
    for (int32_t i = 0; i < count; i++) {
        llama_pos position = first + i;
        if (llama_batch_ext_add_token(batch, 0, number(ids[position])) != i) return false;
        if (!llama_batch_ext_set_pos(batch, i, &position)) return false;
        if (!llama_batch_ext_set_output_logits(batch, i, true)) return false;
    }
    if (llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch) != 0) return false;
    size_t width = (size_t)llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
    return fwrite(llama_get_logits(context), width * sizeof(float), (size_t)count, stdout) == (size_t)count;
}

static struct llama_context *create_context(struct llama_model *model, bool flash_attention) {
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = MOST_TOKENS;
    params.n_threads = 2;
    params.n_threads_batch = 2;
    params.type_k = GGML_TYPE_F32;
    params.type_v = GGML_TYPE_F32;
    params.flash_attn_type = flash_attention ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    return llama_init_from_model(model, params);
}

int main(int argc, char **argv) {
    if (argc <= ARG_IDS || argc > ARG_IDS + MOST_TOKENS) return 2;
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    if (!ggml_backend_load(argv[ARG_PLUGIN])) return 1;

    ggml_backend_dev_t devices[] = {ggml_backend_dev_by_name("DECANT"), NULL};
    struct llama_model_params params = llama_model_default_params();
    params.devices = devices;
    struct llama_model *model = llama_model_load_from_file(argv[ARG_MODEL], params);
    if (!model) return 1;
    struct llama_context *context = create_context(model, number(argv[ARG_FLASH_ATTENTION]));
    if (!context) return 1;

    int32_t prefill = number(argv[ARG_PREFILL]);
    struct llama_batch_ext *batch = llama_batch_ext_init(context);
    if (!feed(context, batch, argv + ARG_IDS, 0, prefill)) return 1;
    for (llama_pos position = prefill; position < argc - ARG_IDS; position++) {
        if (!feed(context, batch, argv + ARG_IDS, position, 1)) return 1;
    }
    llama_batch_ext_free(batch);
    llama_free(context);
    llama_model_free(model);
    llama_backend_free();
    return 0;
}
