/* The embed command. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* What llama.cpp divides by: nothing for -1, the largest value over 32760 for 0, and else the norm of that order. */
static double length_of(const float *vector, size_t size, int32_t order) {
    double length = 0;
    for (size_t i = 0; i < size && order >= 0; i++)
        length = order ? length + pow(fabsf(vector[i]), order) : fmax(length, fabsf(vector[i]));
    if (length == 0) return 1;
    return order ? pow(length, 1.0 / order) : length / 32760;
}

static void print_vector(const float *vector, size_t size, int32_t order) {
    double length = length_of(vector, size, order);
    printf("[");
    for (size_t i = 0; i < size; i++) printf("%s%.9g", i ? ", " : "", (double)(float)(vector[i] / length));
    printf("]");
}

static int print_embedding(decant_embedder *embedder, const Tokens *tokens, const Arguments *args) {
    decant_error error;
    float *rows = decant_embedder_embed(embedder, tokens->ids, tokens->count, &error);
    if (!rows) return report(&error);
    bool pooled = decant_embedder_pooling(embedder) != DECANT_POOLING_NONE;
    size_t size = (size_t)decant_embedder_size(embedder), count = pooled ? 1 : tokens->count;
    if (!pooled) fputs("[", stdout);
    for (size_t row = 0; row < count; row++) {
        if (row) fputs(", ", stdout);
        print_vector(rows + row * size, size, args->normalize);
    }
    decant_free(rows);
    puts(pooled ? "" : "]");
    return EXIT_DONE;
}

static int embed_lines(const decant_model *model, decant_embedder *embedder, const Arguments *args) {
    decant_error error;
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, &args->options, &error);
    Input input = {0};
    int status = tokenizer ? input_read(&input, args->prompt, args->prompt_file) : report(&error);
    size_t end = input.length + (args->prompt_file && input.length); /* a file's last line end was dropped */
    for (size_t at = 0; !status && at < end; at++) {
        const char *line = input.text + at;
        size_t length = strcspn(line, "\n");
        at += length;
        Tokens tokens = {0};
        status = tokens_encode(&tokens, tokenizer, line, length - (length && line[length - 1] == '\r'), args);
        if (!status) status = print_embedding(embedder, &tokens, args);
        decant_free(tokens.ids);
    }
    free(input.text);
    decant_tokenizer_destroy(tokenizer);
    return status;
}

int command_embed(const decant_model *model, const Arguments *args) {
    Tokens tokens = {0};
    int status = args->ids ? tokens_parse(&tokens, args->ids) : EXIT_DONE;
    decant_error error;
    decant_embedder *embedder = status ? NULL : decant_embedder_create(model, &args->options, &error);
    if (embedder)
        status = args->ids ? print_embedding(embedder, &tokens, args) : embed_lines(model, embedder, args);
    else if (!status)
        status = report(&error);
    decant_embedder_destroy(embedder);
    decant_free(tokens.ids);
    return status;
}
