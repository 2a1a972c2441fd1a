/* Putting a model together from its shards, which are named as in model-00002-of-00005.gguf. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "gguf/dialect.h"
#include "gguf/shard.h"

typedef struct {
    int64_t number, count; /* the first is number 1 */
} ShardNumber;

static ShardNumber read_split(const Metadata *meta, Error *err) {
    ShardNumber split = {.count = meta_integer(meta, "split.count", (Range){0, MAX_SHARDS}, 1, err)};
    split.count = MAX(split.count, 1);
    split.number = 1 + meta_integer(meta, "split.no", (Range){0, split.count - 1}, 0, err);
    return split;
}

typedef struct {
    char text[32];
} Suffix;

static Suffix suffix_of(int64_t number, int64_t count) {
    Suffix suffix;
    snprintf(suffix.text, sizeof suffix.text, "-%05d-of-%05d.gguf", (int)number, (int)count);
    return suffix;
}

/* What all the shards' paths start with. A link may have the shard's name, or else lead to a file that has. */
static bool find_stem(const char *path, ShardNumber split, char stem[PATH_MAX], Error *err) {
    Suffix suffix = suffix_of(split.number, split.count);
    bool is_resolved = false;
    if (!str_ends(str_of(path), suffix.text)) is_resolved = realpath(path, stem) != NULL;
    if (!is_resolved) snprintf(stem, PATH_MAX, "%s", path);
    if (!str_ends(str_of(stem), suffix.text))
        return fail(err, DECANT_BAD_INPUT,
                    "this is shard %d of %d, and the others are found by its name, which must end in %s; name it so "
                    "again, or join the shards with `llama-gguf-split --merge`",
                    (int)split.number, (int)split.count, suffix.text);
    stem[strlen(stem) - strlen(suffix.text)] = '\0';
    return true;
}

/* Only the first shard has the model's keys. */
static bool add_shard(ModelFile *file, const char *stem, ShardNumber split, Error *err) {
    char path[PATH_MAX + sizeof(Suffix)];
    snprintf(path, sizeof path, "%s%s", stem, suffix_of(split.number, split.count).text);
    if (access(path, F_OK) != 0)
        return fail(err, DECANT_BAD_INPUT, "shard %s is missing; download all %d shards into one folder", path,
                    (int)split.count);
    Metadata own = {0};
    Metadata *meta = split.number == 1 ? &file->meta : &own;
    if (shard_read(file, path, meta, err)) {
        ShardNumber stated = read_split(meta, err);
        if (stated.number != split.number || stated.count != split.count)
            fail(err, DECANT_BAD_INPUT, "its keys say that it is shard %d of %d; download it again", (int)stated.number,
                 (int)stated.count);
    }
    metadata_free(&own);
    if (failed(err)) return error_wrap(err, "shard %s", path);
    return true;
}

static bool read_shards(ModelFile *file, const char *path, Error *err) {
    if (!shard_read(file, path, &file->meta, err)) return false;
    ShardNumber split = read_split(&file->meta, err);
    if (failed(err)) return false;
    if (split.count == 1) return true;

    /* The path may name any shard, so all are read anew, in their order. */
    char stem[PATH_MAX];
    if (!find_stem(path, split, stem, err)) return false;
    file_close(file);
    for (split.number = 1; split.number <= split.count; split.number++)
        if (!add_shard(file, stem, split, err)) return false;
    int64_t count = (int64_t)file->tensors.count;
    int64_t stated = meta_integer(&file->meta, "split.tensors.count", (Range){0, INT32_MAX}, count, err);
    if (stated != count)
        fail(err, DECANT_BAD_INPUT,
             "the shards' %zu tensors are not as many as key split.tensors.count says, so they are not of one model; "
             "download them again",
             file->tensors.count);
    return !failed(err);
}

/* Files of 2023 have a matrix for each expert, and those of one kind do not lie side by side. */
static void check_experts(ModelFile *file) {
    const char *name = "blk.0.ffn_down.0.weight";
    if (!file_tensor(file, name) || file_tensor(file, "blk.0.ffn_down_exps.weight")) return;
    fail(&file->unsupported, DECANT_UNSUPPORTED,
         "tensor %s holds a single expert, and this layout of 2023 is not supported, as it no longer is in llama.cpp; "
         "get a newer file of the model, which has blk.0.ffn_down_exps.weight, or convert the model again with "
         "llama.cpp's convert_hf_to_gguf.py",
         name);
}

bool file_open(ModelFile *file, const char *path, Error *err) {
    if (!read_shards(file, path, err)) return false;
    check_experts(file);
    return make_plain(file, err);
}

void file_close(ModelFile *file) {
    arena_free(&file->edits);
    metadata_free(&file->meta);
    free(file->tensors.at);
    map_free(&file->tensor_by_name);
    for (size_t i = 0; i < file->shards.count; i++)
        mapping_close(&file->shards.at[i].memory);
    free(file->shards.at);
    *file = (ModelFile){0};
}

const FileTensor *file_tensor(const ModelFile *file, const char *name) {
    int32_t index = map_get(&file->tensor_by_name, str_of(name));
    return index == MAP_ABSENT ? NULL : &file->tensors.at[index];
}
