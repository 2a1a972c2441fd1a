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

static int encode(Prompt *prompt, const Arguments *args, const char *text, size_t length) {
    unsigned flags =
        (args->no_bos ? DECANT_ENCODE_NO_BOS : 0) | (args->no_parse_special ? DECANT_ENCODE_NO_PARSE_SPECIAL : 0);
    decant_error error;
    prompt->tokens = decant_tokenizer_encode(prompt->tokenizer, text, length, flags, &prompt->count, &error);
    return prompt->tokens ? EXIT_DONE : report(&error);
}

void prompt_free(Prompt *prompt) {
    decant_free(prompt->tokens);
    decant_tokenizer_destroy(prompt->tokenizer);
}

int prompt_read(Prompt *prompt, const decant_model *model, const Arguments *args) {
    decant_error error;
    prompt->tokenizer = decant_tokenizer_create(model, &error);
    if (!prompt->tokenizer) return report(&error);
    if (args->prompt) return encode(prompt, args, args->prompt, strlen(args->prompt));
    char *text = NULL;
    size_t length = 0;
    int status = read_file(args->prompt_file, &text, &length);
    if (!status) status = check_utf8(args->prompt_file, text, length);
    size_t mark = length >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0; /* a byte-order mark is not text */
    if (!status) status = encode(prompt, args, text + mark, length - mark);
    free(text);
    return status;
}
