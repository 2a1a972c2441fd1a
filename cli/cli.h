/* The command. It sees only the library's public header. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <stdio.h>

#include "decant.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_UNSUPPORTED };

typedef enum {
    INSPECT = 1,
    CONVERT = 2,
    RUN = 4,
    TOKENIZE = 8,
    LOGITS = 16,
    BENCH = 32,
    LIST = 64,
    EMBED = 128,
    PERPLEXITY = 1024
} CommandId;

typedef struct {
    const char *operand; /* the model, or what to list */
    decant_options options;
    const char *prompt, *prompt_file, *output, *ids;
    int32_t predict, prefill, bench_prompt, bench_generate, depth, repetitions, normalize, chunks;
    bool help, json, raw, no_bos, no_parse_special;
} Arguments;

/* Each returns the exit status. `model` is NULL for `list`. */
typedef int Handler(const decant_model *model, const Arguments *args);
Handler command_inspect, command_convert, command_run, command_tokenize, command_logits, command_bench, command_list,
    command_embed, command_perplexity;

/* ---- flags.c ---- */

/* `argv` starts at the command's name. Returns the exit status so far. */
int parse_flags(CommandId command, int argc, char **argv, Arguments *args);
void print_flags(CommandId command);
bool parse_number(const char *text, const char **end, int32_t *number);

/* ---- progress.c ---- */

void show_progress(uint64_t done, uint64_t total); /* the bar goes when all is done */
void clear_progress(void);

/* ---- io.c ---- */

/* Each prints a line to standard error, and returns the exit status that goes with it. */
int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
int report(const decant_error *error);

/* The text of -p or -f. It starts out zeroed, and `text` always needs freeing. */
typedef struct {
    char *text; /* terminated */
    size_t length;
} Input;

int input_read(Input *input, const Arguments *args);

/* These start out zeroed too, and `ids` always needs freeing. */
typedef struct {
    int32_t *ids;
    size_t count;
} Tokens;

int tokens_parse(Tokens *tokens, const char *list);
int tokens_encode(Tokens *tokens, const decant_tokenizer *tokenizer, const char *text, size_t length,
                  const Arguments *args);

/* The input as tokens. */
typedef struct {
    decant_tokenizer *tokenizer;
    Tokens tokens;
} Prompt;

int prompt_read(Prompt *prompt, const decant_model *model, const Arguments *args);
void prompt_free(Prompt *prompt);

#endif
