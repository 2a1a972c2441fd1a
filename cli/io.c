/* Messages, and reading the user's text. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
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

static int exit_status_of(const decant_error *error) {
    switch (error->status) {
    case DECANT_UNSUPPORTED: return EXIT_UNSUPPORTED;
    case DECANT_BAD_ARGUMENT: return EXIT_USAGE;
    default: return EXIT_FAILED;
    }
}

int report_about(const char *path, const decant_error *error) {
    Message message = reword(error->message);
    if (path) return complain(exit_status_of(error), "%s: %s", path, message.text);
    return complain(exit_status_of(error), "%s", message.text);
}

int report(const decant_error *error) { return report_about(NULL, error); }
int cannot_write(void) { return complain(EXIT_FAILED, "cannot write the output: %s", strerror(errno)); }
int out_of_memory(void) { return complain(EXIT_FAILED, "out of memory"); }

static bool is_standard_input(const char *path) { return !strcmp(path, "-"); }
const char *input_name(const char *path) { return is_standard_input(path) ? "standard input" : path; }

bool names_standard_input(const char *path) {
    struct stat named, standard;
    if (is_standard_input(path)) return true;
    if (stat(path, &named) != 0) return false;
    if (fstat(STDIN_FILENO, &standard) != 0) return false;
    return named.st_dev == standard.st_dev && named.st_ino == standard.st_ino;
}

bool standard_input_has_bytes(void) {
    if (isatty(STDIN_FILENO)) return false;
    int count = 0;
    if (ioctl(STDIN_FILENO, FIONREAD, &count) != 0) return false;
    return count > 0;
}

static int cannot_read(const char *path, int number) {
    return complain(EXIT_FAILED, "%s: cannot read the file: %s", input_name(path), strerror(number));
}

static bool copy_stream(FILE *from, FILE *to) {
    char buffer[1 << 14];
    while (!feof(from)) {
        size_t count = fread(buffer, 1, sizeof buffer, from);
        if (ferror(from)) return false;
        if (fwrite(buffer, 1, count, to) != count) return false;
    }
    return true;
}

/* Works on pipes too. */
static int read_stream(Input *input, FILE *file, const char *path) {
    FILE *copy = open_memstream(&input->text, &input->length);
    if (!copy) return cannot_read(path, errno);
    bool is_copied = copy_stream(file, copy);
    int number = errno;
    if (fclose(copy) != 0) return out_of_memory();
    if (!is_copied) return cannot_read(path, number);
    return EXIT_DONE;
}

static int read_bytes(Input *input, const char *path) {
    if (is_standard_input(path)) return read_stream(input, stdin, path);
    FILE *file = fopen(path, "rb");
    if (!file) return cannot_read(path, errno);
    int status = read_stream(input, file, path);
    fclose(file);
    return status;
}

/* A file in another encoding would give a prompt that its writer never wrote. NUL bytes give UTF-16 away. */
static int check_utf8(const Input *input, const char *name) {
    size_t line = 1;
    for (size_t at = 0; at < input->length;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t read =
            utf8proc_iterate((const uint8_t *)input->text + at, (utf8proc_ssize_t)(input->length - at), &character);
        if (read < 0 || !character)
            return complain(EXIT_FAILED,
                            "%s: this is not UTF-8 text (byte %zu, in line %zu, is %s); convert it to UTF-8", name, at,
                            line, read < 0 ? "no part of a character" : "a NUL");
        at += (size_t)read;
        if (character == '\n' || (character == '\r' && input->text[at] != '\n')) line++;
    }
    return EXIT_DONE;
}

static int decode(Input *input, const char *name) {
    static const char mark[] = "\xef\xbb\xbf";
    int status = check_utf8(input, name);
    if (status || strncmp(input->text, mark, strlen(mark)) != 0) return status;
    input->length -= strlen(mark);
    memmove(input->text, input->text + strlen(mark), input->length + 1);
    return EXIT_DONE;
}

int input_read_file(Input *input, const char *path) {
    int status = read_bytes(input, path);
    if (status) return status;
    return decode(input, input_name(path));
}

bool is_blank(const Input *input) { return !input->text || !input->text[strspn(input->text, " \t\r\n")]; }

void input_unify_line_ends(Input *input) {
    char *end = input->text;
    for (const char *c = input->text; *c; c++) {
        if (c[0] == '\r' && c[1] == '\n') continue;
        *end++ = (char)(*c == '\r' ? '\n' : *c);
    }
    *end = '\0';
    input->length = (size_t)(end - input->text);
}

void input_drop_last_line_end(Input *input) {
    if (!input->length || input->text[input->length - 1] != '\n') return;
    input->length--;
    input->text[input->length] = '\0';
}

int input_tidy(Input *input, const char *name) {
    int status = decode(input, name);
    if (status) return status;
    input_unify_line_ends(input);
    input_drop_last_line_end(input);
    return EXIT_DONE;
}

static int copy_word(Input *input, const char *word) {
    *input = (Input){.text = strdup(word), .length = strlen(word)};
    if (!input->text) return out_of_memory();
    return check_utf8(input, "the command line");
}

int input_read(Input *input, const char *text, const char *path) {
    if (text) return copy_word(input, text);
    int status = read_bytes(input, path);
    if (status) return status;
    return input_tidy(input, input_name(path));
}

/* The length of the escape that `text` starts with, which stands for `*byte`; or 0 if there is none. */
static size_t read_escape(const char *text, char *byte) {
    static const char letters[] = "nrt'\"\\";
    static const char meanings[] = "\n\r\t'\"\\";
    if (text[0] != '\\' || !text[1]) return 0;
    const char *letter = strchr(letters, text[1]);
    if (letter) {
        *byte = meanings[letter - letters];
        return 2;
    }
    if (text[1] != 'x' || !isxdigit((unsigned char)text[2]) || !isxdigit((unsigned char)text[3])) return 0;
    char digits[] = {text[2], text[3], '\0'};
    *byte = (char)strtol(digits, NULL, 16);
    return 4;
}

int process_escapes(Input *input) {
    char *end = input->text;
    for (const char *c = input->text; *c;) {
        char byte = *c;
        size_t length = read_escape(c, &byte);
        *end++ = byte;
        c += length ? length : 1;
    }
    *end = '\0';
    input->length = (size_t)(end - input->text);
    return check_utf8(input, "the text that -e made");
}

static const char *text_of(const Input *input) { return input->text ? input->text : ""; }

static int join_prompt(Input *file, const Input *prompt, bool file_is_first) {
    const Input *first = file_is_first ? file : prompt;
    const Input *second = file_is_first ? prompt : file;
    const char *gap = file->length && prompt->length ? "\n\n" : "";
    char *text;
    int length = asprintf(&text, "%s%s%s", text_of(first), gap, text_of(second));
    if (length < 0) return out_of_memory();
    free(file->text);
    *file = (Input){.text = text, .length = (size_t)length};
    return EXIT_DONE;
}

int input_complete(Input *input, const Arguments *args) {
    if (args->prompt) {
        Input prompt = {0};
        int status = copy_word(&prompt, args->prompt);
        if (!status) status = join_prompt(input, &prompt, args->file_is_first);
        free(prompt.text);
        if (status) return status;
    }
    if (args->escape && input->text) return process_escapes(input);
    return EXIT_DONE;
}

int tokens_parse(Tokens *tokens, const char *list) {
    tokens->ids = calloc(strlen(list) / 2 + 1, sizeof *tokens->ids);
    if (!tokens->ids) return out_of_memory();
    while (parse_number(list, &list, &tokens->ids[tokens->count])) {
        tokens->count++;
        if (!*list) return EXIT_DONE;
        if (*list != ',') break;
        list++;
    }
    return complain(EXIT_USAGE, "--ids takes whole numbers parted by commas, as in 1,2,3");
}

int tokens_encode(Tokens *tokens, const decant_tokenizer *tokenizer, const char *text, size_t length,
                  const Arguments *args) {
    unsigned flags = 0;
    if (args->no_bos) flags |= DECANT_ENCODE_NO_BOS;
    if (args->no_parse_special) flags |= DECANT_ENCODE_NO_PARSE_SPECIAL;
    decant_error error;
    tokens->ids = decant_tokenizer_encode(tokenizer, text, length, flags, &tokens->count, &error);
    if (!tokens->ids) return report(&error);
    return EXIT_DONE;
}

void tokens_print(const Tokens *tokens, FILE *to) {
    fputs("[", to);
    for (size_t i = 0; i < tokens->count; i++)
        fprintf(to, "%s%d", i ? ", " : "", tokens->ids[i]);
    fputs("]\n", to);
}
