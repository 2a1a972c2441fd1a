/* The parts of Ollama's dialects that take more than a rule. A key of a wrong type is left for its reader to refuse. */
#ifndef GGUF_OLLAMA_FIXES_H
#define GGUF_OLLAMA_FIXES_H

#include "gguf/dialect.h"

bool has_gemma4_merges(const ModelFile *file);
bool has_base64_character_map(const ModelFile *file);

typedef void Fix(ModelFile *file, const char *architecture, Error *err);

/* Of the vocabulary */
Fix fix_gemma_tokenizer, drop_tokens_without_rows, name_end_tokens, decode_character_map;

/* Of the model */
Fix fix_gemma3_sizes, pad_rope_sections, fill_qwen25vl_sections, fill_qwen3vl_sections, count_deepstack_layers,
    measure_dense_ffn, measure_latent_experts, refuse_interleaved_experts;

#endif
