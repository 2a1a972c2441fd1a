/* The logits command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli.h"

/* By its content, which also finds a link to the model, and its other shards. */
static bool is_gguf_file(const char *path) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode)) return false;
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    char magic[4];
    bool has_magic = fread(magic, sizeof magic, 1, file) == 1 && !memcmp(magic, "GGUF", sizeof magic);
    fclose(file);
    return has_magic;
}

static int write_file(const char *path, const float *values, size_t count) {
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(values, sizeof *values, count, file) == count;
    if (file && fclose(file)) written = false;
    return written ? EXIT_DONE : complain(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
}

static int compute(decant_context *context, const int32_t *ids, size_t count, const Arguments *args) {
    size_t width = (size_t)decant_context_vocabulary_size(context);
    float *logits = calloc(count * width, sizeof *logits);
    if (!logits) return complain(EXIT_FAILED, "out of memory");
    size_t step = args->prefill < 0 || (size_t)args->prefill > count ? count : (size_t)args->prefill;
    decant_error error = {0};
    for (size_t at = 0; at < count && !error.status; at += step, step = 1)
        decant_context_feed(context, ids + at, step, logits + at * width, step, &error);
    int status = error.status ? report(&error) : write_file(args->output, logits, count * width);
    free(logits);
    return status;
}

int command_logits(const decant_model *model, const Arguments *args) {
    if (is_gguf_file(args->output))
        return complain(EXIT_FAILED, "%s is a GGUF file, which the logits would overwrite; give -o another name",
                        args->output);
    Tokens tokens = {0};
    int status = tokens_parse(&tokens, args->ids);
    if (!status) {
        decant_error error;
        decant_context *context = decant_context_create(model, &args->options, &error);
        status = context ? compute(context, tokens.ids, tokens.count, args) : report(&error);
        decant_context_destroy(context);
    }
    free(tokens.ids);
    return status;
}
