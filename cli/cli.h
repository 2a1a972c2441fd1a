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
    CHAT = 256,
    PERPLEXITY = 1024
} CommandId;

/* The values of a flag that may come several times. `at` always needs freeing. */
typedef struct {
    const char **at;
    size_t count;
} Texts;

/* What holds no number until a flag gives it one. For a float that is NAN. */
enum { NOT_GIVEN = INT32_MIN };

typedef enum { REASONING_ON = 1, REASONING_OFF } Reasoning;

/* What makes a prompt, other than the user's text. */
typedef struct {
    const char *system, *system_file, *template_file, *variables, *tools_file, *messages_file;
    Reasoning reasoning;
} ChatFlags;

typedef struct {
    const char *operand; /* the model, or what to list */
    decant_options options;
    const char *prompt, *prompt_file, *output, *ids;
    int32_t predict, prefill, bench_prompt, bench_generate, depth, repetitions, normalize, chunks;
    ChatFlags chat;
    decant_sampling sampling; /* the model's defaults fill in what is not given */
    Texts stops;
    bool verbose_prompt, no_timings;
    bool help, json, raw, no_bos, no_parse_special;
} Arguments;

/* Each returns the exit status. `model` is NULL for `list`. */
typedef int Handler(const decant_model *model, const Arguments *args);
Handler command_inspect, command_convert, command_run, command_tokenize, command_logits, command_bench, command_list,
    command_embed, command_perplexity, command_chat;

/* ---- flags.c ---- */

/* `argv` starts at the command's name. Returns the exit status so far. */
int parse_flags(CommandId command, int argc, char **argv, Arguments *args);
void print_flags(CommandId command);
bool parse_number(const char *text, const char **end, int32_t *number);

/* ---- hub.c ---- */

/* `name` is a path, or hf:OWNER/REPO[:QUANT]. Returns the exit status so far. */
int open_model(const char *name, decant_model **model);

/* ---- progress.c ---- */

void show_progress(uint64_t done, uint64_t total); /* the bar goes when all is done */
void clear_progress(void);

/* ---- io.c ---- */

/* Each prints a line to standard error, and returns the exit status that goes with it. */
int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
int report(const decant_error *error);
int report_about(const char *path, const decant_error *error); /* `path` may be NULL */
int cannot_write(void);
int out_of_memory(void);

/* A text of the user's. It starts out zeroed, and `text` always needs freeing. */
typedef struct {
    char *text; /* terminated */
    size_t length;
} Input;

/* From a file, or for "-" from standard input. A byte-order mark is dropped, and what is not UTF-8 is refused. */
int input_read_file(Input *input, const char *path);

/* That of -p, or else that of -f with "\n" for each line's end, and none for the last line's. */
int input_read(Input *input, const char *text, const char *path);

/* The same for what was read in another way. `name` is for a message. */
int input_tidy(Input *input, const char *name);

/* These start out zeroed too, and `ids` always needs freeing. */
typedef struct {
    int32_t *ids;
    size_t count;
} Tokens;

int tokens_parse(Tokens *tokens, const char *list);
int tokens_encode(Tokens *tokens, const decant_tokenizer *tokenizer, const char *text, size_t length,
                  const Arguments *args);
void tokens_print(const Tokens *tokens, FILE *to); /* as a JSON array */

#endif
