/* The command. It sees only the library's public header. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <limits.h>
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
    SERVE = 512,
    PERPLEXITY = 1024,
    RERANK = 2048
} CommandId;

/* The values of a flag that may come several times. `at` always needs freeing. */
typedef struct {
    const char **at;
    size_t count;
} Texts;

/* Those of --logit-bias. `at` always needs freeing. */
typedef struct {
    decant_logit_bias *at;
    size_t count;
} LogitBiases;

typedef struct {
    const char *name; /* a path, or one on the hub */
    float scale;
} NamedAdapter;

/* Those of --lora and --lora-scaled, in their order. `at` always needs freeing. */
typedef struct {
    NamedAdapter *at;
    size_t count;
} AdapterFlags;

/* What holds no number until a flag gives it one. For a float that is NAN. */
enum { NOT_GIVEN = INT32_MIN };

typedef enum { REASONING_ON = 1, REASONING_OFF, REASONING_AUTO /* which parsing turns into 0 */ } Reasoning;

/* What makes a prompt, other than the user's text. */
typedef struct {
    const char *system, *system_file, *template, *template_file, *variables, *tools_file, *messages_file;
    Reasoning reasoning;
} ChatFlags;

typedef enum { FORMAT_TEXT = 1, FORMAT_JSONL } InputFormat;

typedef struct {
    InputFormat format;
    const char *separator, *field;
    int32_t normalize, top_n;
    bool truncate;
} EmbedFlags;

typedef struct {
    const char *repository, *file, *token;
    bool offline;
} HubFlags;

typedef struct {
    const char *host;
    int32_t port, cache_mib;
    bool no_api_key;
    Texts hosts, origins;
    struct { /* named as the keywords of Python's create_app */
        const char *alias, *api_key, *mmproj;
        int32_t max_queue;
        bool no_mmproj, embeddings, rerank, truncate;
    } app;
} ServeFlags;

typedef struct {
    const char *operand; /* the model, or what to list */
    char *made_operand;  /* the same, where -hf gave it; always needs freeing */
    HubFlags hub;
    decant_options options;
    const char *prompt, *prompt_file, *output, *ids, *draft_model, *mmproj;
    bool file_is_first;        /* -f came before -p */
    bool names_standard_input; /* as some flag's file */
    bool escape, single_turn;
    int32_t predict, prefill, bench_prompt, bench_generate, depth, repetitions, chunks;
    ChatFlags chat;
    EmbedFlags embed;
    ServeFlags serve;
    decant_sampling sampling; /* the model's defaults fill in what is not given */
    LogitBiases logit_biases;
    Texts images, stops, overrides;
    AdapterFlags lora;
    bool verbose_prompt, no_timings;
    bool help, json, raw, no_bos, no_parse_special;
} Arguments;

/* Each returns the exit status. `model` is NULL for `list` and `serve`. */
typedef int Handler(const decant_model *model, const Arguments *args);
Handler command_inspect, command_convert, command_run, command_tokenize, command_logits, command_bench, command_list,
    command_embed, command_rerank, command_perplexity, command_chat, command_serve;

const char *command_name(unsigned command); /* or NULL */

/* ---- flags.c, parse.c ---- */

void print_flags(CommandId command);

/* `words` follow the command's name, and end with NULL. Returns the exit status so far. */
int parse_flags(CommandId command, char **words, Arguments *args);
bool parse_number(const char *text, const char **end, int32_t *number);

/* ---- nearest.c ---- */

enum { MAX_NAME = 64 }; /* of a flag or a command */

/* The best guess so far at what `typed` should have been. `name` stays empty while none is near. */
typedef struct {
    const char *typed;
    char name[MAX_NAME];
    size_t distance;
} Nearest;

void nearest_consider(Nearest *nearest, const char *candidate);

/* ---- wording.c ---- */

typedef struct {
    char text[sizeof(decant_error) + 256];
} Message;

/* A message of the library's, with the way out as a user of the command takes it. */
Message reword(const char *message);

/* ---- python.c ---- */

char *python_program(void);

typedef struct {
    char text[PATH_MAX + MAX_NAME];
} ScriptPath;

/* One that is installed with the command. Gives 0 or an errno. */
int find_script(const char *name, ScriptPath *script);

/* ---- hub.c ---- */

int pass_hub_flags_on(const HubFlags *flags); /* to Hugging Face's client, in the environment */

/* The hf: name that -hf and --hf-file stand for, to be freed; or NULL for lack of memory. */
char *hub_name(const HubFlags *flags);

/* `name` is a path, or hf:OWNER/REPO[:QUANT]. Returns the exit status so far. */
int open_model(const char *name, const HubFlags *flags, const decant_options *options, decant_model **model);

/* The file of --mmproj, or else the projector in an hf: model's repository. It stays NULL if the model's own file has
 * the projector. */
int open_mmproj(const decant_model *model, const Arguments *args, decant_model **mmproj);

/* ---- adapters.c. Each that gives a number returns the exit status so far. ---- */

/* The first takes FILE,FILE. The second takes FILE:SCALE,FILE:SCALE; or one FILE, and its scale from the next word. */
int add_adapters(AdapterFlags *flags, const char *list);
int add_scaled_adapters(AdapterFlags *flags, const char *list, char ***next_words);

/* Puts them into the options, where they need closing even after a failure. */
int open_adapters(const AdapterFlags *flags, const HubFlags *hub, decant_options *options);
void close_adapters(const decant_options *options);

/* ---- usage_lines.c ---- */

/* Of the export in `folder`, which was made with those options. */
void print_usage_lines(const char *folder, const decant_options *options);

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

/* The two steps of that. */
void input_unify_line_ends(Input *input);
void input_drop_last_line_end(Input *input);

const char *input_name(const char *path); /* for a message */
bool is_blank(const Input *input);

/* Makes the whole text of that of -f, which `input` holds if there is one: joins -p's to it, and obeys -e. */
int input_complete(Input *input, const Arguments *args);
int process_escapes(Input *input);

bool names_standard_input(const char *path);

/* Whether a pipe or a file there has bytes that nobody has read. It neither waits nor reads. */
bool standard_input_has_bytes(void);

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
