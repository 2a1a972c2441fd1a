#include "support.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "kernels/types.h"

void check_error(const Error *err, decant_status status, const char *part, const char *file, int line) {
    if (err->status == status && strstr(err->message, part)) return;
    print_error("expected status %d and '%s', but got %d and '%s'\n", status, part, err->status, err->message);
    _fail(file, line);
}

/* ---- Failing allocations ---- */

static long countdown;
static bool did_fail;

void fail_allocation(long nth) {
    countdown = nth;
    did_fail = false;
}

bool allocation_failed(void) { return did_fail; }

static bool must_fail(void) {
    bool now = countdown && !--countdown;
    did_fail |= now;
    return now;
}

void *malloc_or_fail(size_t size) { return must_fail() ? NULL : malloc(size); }

/* The linker chooses these names. NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size) { return must_fail() ? NULL : __real_calloc(count, size); }
void *__wrap_reallocarray(void *old, size_t count, size_t size) {
    return must_fail() ? NULL : __real_reallocarray(old, count, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ---- Files ---- */

static char scratch[] = P_tmpdir "/decant-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

void *exact_scratch(size_t bytes) {
    static void *memory;
    free(memory);
    memory = malloc(bytes);
    return memory;
}

int enter_scratch_folder(void **state) { return mkdtemp(scratch) ? chdir(scratch) : -1; }
int leave_scratch_folder(void **state) { return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

void write_file(const char *path, Str bytes) {
    remove(path);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.data, 1, bytes.length, file), bytes.length);
    assert_int_equal(fclose(file), 0);
}

size_t count_entries(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return 0;
    size_t count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count - 2;
}

/* ---- A tiny model ---- */

enum { U32 = 4, F32 = 6, STRING = 8, ARRAY = 9 };

static void put(Text *out, uint64_t value, size_t bytes) { text_append(out, (Str){(const char *)&value, bytes}); }

static void put_string(Text *out, const char *string) {
    put(out, strlen(string), 8);
    text_append(out, str_of(string));
}

static const struct {
    const char *name;
    uint32_t type, value;
    const char *strings[7];
} keys[] = {
    {"general.architecture", STRING, 0, {"llama"}},
    {"llama.block_count", U32, 1, {0}},
    {"llama.context_length", U32, 64, {0}},
    {"llama.embedding_length", U32, 32, {0}},
    {"llama.feed_forward_length", U32, 32, {0}},
    {"llama.attention.head_count", U32, 4, {0}},
    {"llama.attention.head_count_kv", U32, 2, {0}},
    {"llama.attention.layer_norm_rms_epsilon", F32, 0x37000000, {0}},
    {"tokenizer.ggml.model", STRING, 0, {"gpt2"}},
    {"tokenizer.ggml.pre", STRING, 0, {"smollm"}},
    {"tokenizer.ggml.tokens", ARRAY, 6, {"<|im_end|>", "a", "b", "ab", "Ġ", "Ġab"}},
    {"tokenizer.ggml.merges", ARRAY, 2, {"a b", "Ġ ab"}},
};

static const struct {
    const char *name;
    TypeId type;
    uint64_t height;
} tensors[] = {
    {"token_embd.weight", TYPE_Q8_0, 6},         {"output_norm.weight", TYPE_F32, 1},
    {"blk.0.attn_norm.weight", TYPE_F32, 1},     {"blk.0.attn_q.weight", TYPE_Q4_0, 32},
    {"blk.0.attn_k.weight", TYPE_Q5_0, 16},      {"blk.0.attn_v.weight", TYPE_F16, 16},
    {"blk.0.attn_output.weight", TYPE_Q4_0, 32}, {"blk.0.ffn_norm.weight", TYPE_F32, 1},
    {"blk.0.ffn_gate.weight", TYPE_Q4_0, 32},    {"blk.0.ffn_up.weight", TYPE_Q4_0, 32},
    {"blk.0.ffn_down.weight", TYPE_Q4_0, 32},
};

static void put_keys(Text *out) {
    for (size_t i = 0; i < COUNT(keys); i++) {
        put_string(out, keys[i].name);
        put(out, keys[i].type, 4);
        if (keys[i].type == ARRAY) put(out, STRING, 4);
        if (keys[i].type != STRING) put(out, keys[i].value, keys[i].type == ARRAY ? 8 : 4);
        for (size_t j = 0; keys[i].strings[j]; j++)
            put_string(out, keys[i].strings[j]);
    }
}

Text tiny_model(size_t *header_bytes) {
    static Error err;
    Text out = {.err = &err};
    text_append(&out, str_of("GGUF"));
    put(&out, 3, 4);
    put(&out, COUNT(tensors), 8);
    put(&out, COUNT(keys), 8);
    put_keys(&out);
    size_t offset = 0;
    for (size_t i = 0; i < COUNT(tensors); i++) {
        put_string(&out, tensors[i].name);
        put(&out, 2, 4);
        put(&out, 32, 8);
        put(&out, tensors[i].height, 8);
        put(&out, tensors[i].type, 4);
        put(&out, offset, 8);
        offset += round_up(type_bytes(type_of(tensors[i].type), 32 * tensors[i].height), 32);
    }
    *header_bytes = out.count;
    while (out.count < round_up(*header_bytes, 32) + offset)
        put(&out, out.count % 61, 1);
    return out;
}
