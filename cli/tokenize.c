/* The tokenize command. Unlike a prompt, its file keeps its line ends: the ids are those of the text as it is. */
#include <stdlib.h>

#include "cli.h"

int command_tokenize(const decant_model *model, const Arguments *args) {
    decant_error error;
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, &args->options, &error);
    if (!tokenizer) return report(&error);
    Input input = {0};
    Tokens tokens = {0};
    int status = EXIT_DONE;
    if (args->prompt_file) status = input_read_file(&input, args->prompt_file);
    if (!status) status = input_complete(&input, args);
    if (!status) status = tokens_encode(&tokens, tokenizer, input.text, input.length, args);
    if (!status) tokens_print(&tokens, stdout);
    free(input.text);
    decant_free(tokens.ids);
    decant_tokenizer_destroy(tokenizer);
    return status;
}
