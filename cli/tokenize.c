/* The tokenize command. Unlike a prompt, its file keeps its line ends: the ids are those of the text as it is. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

int command_tokenize(const decant_model *model, const Arguments *args) {
    decant_error error;
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, &args->options, &error);
    if (!tokenizer) return report(&error);
    Input file = {0};
    Tokens tokens = {0};
    int status = args->prompt ? EXIT_DONE : input_read_file(&file, args->prompt_file);
    const char *text = args->prompt ? args->prompt : file.text;
    if (!status) status = tokens_encode(&tokens, tokenizer, text, strlen(text), args);
    if (!status) tokens_print(&tokens, stdout);
    free(file.text);
    decant_free(tokens.ids);
    decant_tokenizer_destroy(tokenizer);
    return status;
}
