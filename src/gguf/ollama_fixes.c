#include "gguf/ollama_fixes.h"

#include "gguf/edit.h"

static const Range counts = {0, INT32_MAX};

static bool string_is(const ModelFile *file, const char *key, const char *value) {
    return str_is(meta_string(&file->meta, key, "", &(Error){0}), value);
}

static int64_t count_of(const ModelFile *file, const char *key) {
    return meta_integer(&file->meta, key, counts, 0, &(Error){0});
}

static const MetaEntry *array_of(const ModelFile *file, const char *key, MetaKind kind) {
    return meta_array(&file->meta, key, kind, &(Error){0});
}

static void set_integer(ModelFile *file, const char *key, int64_t value, Error *err) {
    edit_set_value(file, key, META_INTEGER, (MetaItem){.integer = value}, err);
}

static void set_string(ModelFile *file, const char *key, const char *value, Error *err) {
    edit_set_value(file, key, META_STRING, (MetaItem){.string = str_of(value)}, err);
}

/* ---- The vocabulary ---- */

bool has_gemma4_merges(const ModelFile *file) {
    return string_is(file, "tokenizer.ggml.model", "llama") && string_is(file, "tokenizer.ggml.pre", "gemma4") &&
           meta_find(&file->meta, "tokenizer.ggml.merges");
}

/* Gives the tokens <0x00> to <0xFF> the type of a byte. */
static void mark_byte_tokens(ModelFile *file, Error *err) {
    enum { BYTE_TYPE = 6 };
    const MetaEntry *tokens = array_of(file, "tokenizer.ggml.tokens", META_STRING);
    const MetaEntry *types = array_of(file, "tokenizer.ggml.token_type", META_INTEGER);
    if (!tokens || !types || types->count < tokens->count) return;
    int32_t *marked = heap_array(tokens->count, sizeof *marked, err);
    if (!marked) return;
    Reader token_items = meta_items(tokens, err);
    Reader type_items = meta_items(types, err);
    for (size_t i = 0; i < tokens->count; i++) {
        Str text = meta_next(tokens, &token_items).string;
        int32_t type = (int32_t)meta_next(types, &type_items).integer;
        bool is_byte = text.length == strlen("<0x00>") && str_starts(text, "<0x") && str_ends(text, ">");
        marked[i] = is_byte ? BYTE_TYPE : type;
    }
    edit_set_integers(file, "tokenizer.ggml.token_type", marked, tokens->count, err);
    free(marked);
}

/* A vocabulary that came from tokenizer.json has the wrong kind, no byte tokens, and ids for scores. Its merges are
 * right, and the kind "gemma4" goes by those. */
void fix_gemma_tokenizer(ModelFile *file, const char *architecture, Error *err) {
    if (!has_gemma4_merges(file) && !string_is(file, "tokenizer.ggml.model", "gpt2")) return;
    bool has_merges = meta_find(&file->meta, "tokenizer.ggml.merges");
    set_string(file, "tokenizer.ggml.model", has_merges ? "gemma4" : "llama", err);
    mark_byte_tokens(file, err);
}

/* The last tokens stand for images and sound, and not every table of embeddings has rows for them. */
void drop_tokens_without_rows(ModelFile *file, const char *architecture, Error *err) {
    const FileTensor *table = file_tensor(file, "per_layer_token_embd.weight");
    if (!table) table = file_tensor(file, "token_embd.weight");
    if (!table || table->rank != 2 || !table->shape[1]) return;
    int64_t rows = table->shape[1];
    edit_shorten_matrix(file, "token_embd.weight", rows);
    edit_shorten_matrix(file, "output.weight", rows);
    edit_shorten_array(file, "tokenizer.ggml.tokens", (size_t)rows, err);
    edit_shorten_array(file, "tokenizer.ggml.scores", (size_t)rows, err);
    edit_shorten_array(file, "tokenizer.ggml.token_type", (size_t)rows, err);
}

/* Ollama lists the tokens that end an answer. A plain file has a key for each. */
void name_end_tokens(ModelFile *file, const char *architecture, Error *err) {
    static const char *const keys[] = {"tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id",
                                       "tokenizer.ggml.eom_token_id"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        int64_t id = meta_layer_integer(&file->meta, "tokenizer.ggml.eos_token_ids", i, counts, -1, &(Error){0});
        if (id >= 0 && !meta_find(&file->meta, keys[i])) set_integer(file, keys[i], id, err);
    }
}

static const char character_map_key[] = "tokenizer.ggml.precompiled_charsmap";

bool has_base64_character_map(const ModelFile *file) { return array_of(file, character_map_key, META_STRING); }

/* Each string of the array is one digit of base64. */
void decode_character_map(ModelFile *file, const char *architecture, Error *err) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const MetaEntry *map = array_of(file, character_map_key, META_STRING);
    assert(map); /* it is the dialect's mark */
    char *bytes = heap_array(map->count, 1, err);
    if (!bytes) return;
    Reader items = meta_items(map, err);
    size_t length = 0;
    unsigned bits = 0;
    unsigned bit_count = 0; /* of the low bits that are in no byte yet */
    bool is_valid = true;
    for (size_t i = 0; i < map->count; i++) {
        Str item = meta_next(map, &items).string;
        if (str_is(item, "=")) break;
        const char *digit = item.length == 1 ? memchr(digits, item.data[0], sizeof digits - 1) : NULL;
        if (!digit) {
            is_valid = false;
            break;
        }
        bits = (bits & 0xff) << 6 | (unsigned)(digit - digits);
        bit_count += 6;
        if (bit_count < 8) continue;
        bit_count -= 8;
        bytes[length++] = (char)(bits >> bit_count);
    }
    if (is_valid) edit_set_bytes(file, character_map_key, (Str){bytes, length}, err);
    free(bytes);
}

/* ---- The model ---- */

/* The 1B has a cap on its logits that it was not trained with. The others lack the scaling for their long context. */
void fix_gemma3_sizes(ModelFile *file, const char *architecture, Error *err) {
    if (count_of(file, "gemma3.block_count") == 26) edit_remove_key(file, "gemma3.final_logit_softcapping", err);
    if (count_of(file, "gemma3.context_length") < 131072) return;
    if (meta_find(&file->meta, "gemma3.rope.scaling.factor")) return;
    edit_set_value(file, "gemma3.rope.scaling.factor", META_REAL, (MetaItem){.real = 8}, err);
}

/* Ollama has three sections, and a plain file four. */
void pad_rope_sections(ModelFile *file, const char *architecture, Error *err) {
    const char *key = dialect_key(file, architecture, "rope.dimension_sections", err);
    const MetaEntry *three = array_of(file, key, META_INTEGER);
    if (!three || three->count != 3) return;
    int32_t sections[4] = {0};
    Reader items = meta_items(three, err);
    for (size_t i = 0; i < three->count; i++)
        sections[i] = (int32_t)meta_next(three, &items).integer;
    edit_set_integers(file, key, sections, COUNT(sections), err);
}

static void fill_sections(ModelFile *file, const char *architecture, const int32_t sections[4], Error *err) {
    const char *key = dialect_key(file, architecture, "rope.dimension_sections", err);
    if (!meta_find(&file->meta, key)) edit_set_integers(file, key, sections, 4, err);
}

void fill_qwen25vl_sections(ModelFile *file, const char *architecture, Error *err) {
    fill_sections(file, architecture, (int32_t[]){16, 24, 24, 0}, err);
}

void fill_qwen3vl_sections(ModelFile *file, const char *architecture, Error *err) {
    fill_sections(file, architecture, (int32_t[]){24, 20, 20, 0}, err);
}

void count_deepstack_layers(ModelFile *file, const char *architecture, Error *err) {
    const MetaEntry *layers =
        meta_find(&file->meta, dialect_key(file, architecture, "vision.deepstack_visual_indexes", err));
    if (!layers) return;
    set_integer(file, dialect_key(file, architecture, "n_deepstack_layers", err), (int64_t)layers->count, err);
}

/* The key may have the width from before the model's own rounding. */
void measure_dense_ffn(ModelFile *file, const char *architecture, Error *err) {
    const FileTensor *gate = file_tensor(file, "blk.0.ffn_gate.weight");
    if (!gate) return;
    const char *key = dialect_key(file, architecture, "feed_forward_length", err);
    set_integer(file, key, gate->shape[1], err);
}

void measure_latent_experts(ModelFile *file, const char *architecture, Error *err) {
    const char *key = dialect_key(file, architecture, "moe_latent_size", err);
    if (meta_find(&file->meta, key)) return;
    for (size_t i = 0; i < file->tensors.count; i++) {
        const FileTensor *tensor = &file->tensors.at[i];
        if (tensor->is_bundled || !str_ends(tensor->name, ".ffn_latent_down.weight")) continue;
        set_integer(file, key, tensor->shape[1], err);
        return;
    }
}

/* The first blobs of gpt-oss. Their MXFP4 also has another number, and its codes another order. */
void refuse_interleaved_experts(ModelFile *file, const char *architecture, Error *err) {
    const char *name = "blk.0.ffn_gate_up_exps.weight";
    if (!file_tensor(file, name)) return;
    fail(&file->unsupported, DECANT_UNSUPPORTED,
         "tensor %s interleaves the rows of two matrices, as Ollama's gpt-oss did until October 2025, and that layout "
         "is not supported; get today's blob with `ollama pull`, or a GGUF file of the model from Hugging Face",
         name);
}
