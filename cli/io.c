/* Messages, and reading the user's text. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "cli.h"

int complain(int status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    clear_progress();
    fputs("decant: ", stderr);
    vfprintf(stderr, format, args);
    fputs("\n", stderr);
    va_end(args);
    return status;
}

int report(const decant_error *error) {
    int status = error->status == DECANT_UNSUPPORTED    ? EXIT_UNSUPPORTED
                 : error->status == DECANT_BAD_ARGUMENT ? EXIT_USAGE
                                                        : EXIT_FAILED;
    return complain(status, "%s", error->message);
}

/* Works on pipes too. The caller frees `*text`, also after a failure. */
static int read_file(const char *path, char **text, size_t *length) {
    FILE *file = fopen(path, "rb"), *copy = open_memstream(text, length);
    char buffer[1 << 14];
    bool ok = file && copy;
    while (ok && !feof(file)) {
        size_t count = fread(buffer, 1, sizeof buffer, file);
        ok = !ferror(file) && fwrite(buffer, 1, count, copy) == count;
    }
    int status = ok ? EXIT_DONE : complain(EXIT_FAILED, "%s: cannot read the file: %s", path, strerror(errno));
    if (file) fclose(file);
    if (copy) fclose(copy);
    return status;
}

/* A file in another encoding would give a prompt that its writer never wrote. NUL bytes give UTF-16 away. */
static int check_utf8(const char *path, const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t read =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(length - at), &character);
        if (read < 0 || !character)
            return complain(EXIT_FAILED, "%s: this is not UTF-8 text (see byte %zu); save it as UTF-8", path, at);
        at += (size_t)read;
    }
    return EXIT_DONE;
}

int input_read(Input *input, const Arguments *args) {
    if (args->prompt) {
        *input = (Input){strdup(args->prompt), strlen(args->prompt)};
        return input->text ? EXIT_DONE : complain(EXIT_FAILED, "out of memory");
    }
    int status = read_file(args->prompt_file, &input->text, &input->length);
    if (!status) status = check_utf8(args->prompt_file, input->text, input->length);
    if (!status && !strncmp(input->text, "\xef\xbb\xbf", 3)) { /* a byte-order mark is not text */
        input->length -= 3;
        memmove(input->text, input->text + 3, input->length + 1);
    }
    return status;
}

int tokens_parse(Tokens *tokens, const char *list) {
    tokens->ids = calloc(strlen(list) / 2 + 1, sizeof *tokens->ids);
    if (!tokens->ids) return complain(EXIT_FAILED, "out of memory");
    while (parse_number(list, &list, &tokens->ids[tokens->count++])) {
        if (!*list) return EXIT_DONE;
        if (*list++ != ',') break;
    }
    return complain(EXIT_USAGE, "--ids takes whole numbers parted by commas, as in 1,2,3");
}

int tokens_encode(Tokens *tokens, const decant_tokenizer *tokenizer, const char *text, size_t length,
                  const Arguments *args) {
    unsigned flags =
        (args->no_bos ? DECANT_ENCODE_NO_BOS : 0) | (args->no_parse_special ? DECANT_ENCODE_NO_PARSE_SPECIAL : 0);
    decant_error error;
    tokens->ids = decant_tokenizer_encode(tokenizer, text, length, flags, &tokens->count, &error);
    return tokens->ids ? EXIT_DONE : report(&error);
}

void prompt_free(Prompt *prompt) {
    decant_free(prompt->tokens.ids);
    decant_tokenizer_destroy(prompt->tokenizer);
}

int prompt_read(Prompt *prompt, const decant_model *model, const Arguments *args) {
    decant_error error;
    prompt->tokenizer = decant_tokenizer_create(model, &args->options, &error);
    Input input = {0};
    int status = prompt->tokenizer ? input_read(&input, args) : report(&error);
    if (!status) status = tokens_encode(&prompt->tokens, prompt->tokenizer, input.text, input.length, args);
    free(input.text);
    return status;
}
