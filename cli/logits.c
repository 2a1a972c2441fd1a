/* The logits command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli.h"

/* By its content, which also finds a link to the model, and its other shards. */
static bool is_gguf_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return false;
    if (!S_ISREG(status.st_mode)) return false;
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    char magic[4];
    size_t length = fread(magic, 1, sizeof magic, file);
    fclose(file);
    return length == sizeof magic && !memcmp(magic, "GGUF", sizeof magic);
}

static bool write_floats(const char *path, const float *values, size_t count) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    size_t written = fwrite(values, sizeof *values, count, file);
    if (fclose(file) != 0) return false;
    return written == count;
}

static int compute(decant_context *context, const int32_t *ids, size_t count, const Arguments *args) {
    size_t width = (size_t)decant_context_vocabulary_size(context);
    float *logits = calloc(count * width, sizeof *logits);
    if (!logits) return out_of_memory();
    size_t step = count; /* of the first call; the other tokens go one by one */
    if (args->prefill >= 0 && (size_t)args->prefill < count) step = (size_t)args->prefill;
    decant_error error = {0};
    for (size_t at = 0; at < count && !error.status;) {
        decant_context_feed(context, ids + at, step, logits + at * width, step, &error);
        at += step;
        step = 1;
    }
    int status = EXIT_DONE;
    if (error.status)
        status = report(&error);
    else if (!write_floats(args->output, logits, count * width))
        status = complain(EXIT_FAILED, "cannot write %s: %s", args->output, strerror(errno));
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
        if (context)
            status = compute(context, tokens.ids, tokens.count, args);
        else
            status = report(&error);
        decant_context_destroy(context);
    }
    free(tokens.ids);
    return status;
}
