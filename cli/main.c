/* The commands, their help, and the exit status. */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

typedef struct {
    CommandId id;
    const char *name, *usage, *summary;
    Handler *handler;
} Command;

static const Command commands[] = {
    /* id, name, usage, summary, handler */
    {INSPECT, "inspect", "MODEL [--json]", "Show metadata, tensors, memory, and whatever would stop the model",
     command_inspect},
    {CONVERT, "convert", "MODEL -o DIR", "Write the model as OpenVINO IR", command_convert},
    {RUN, "run", "MODEL [-p TEXT] [-f FILE] [--raw]", "Answer one message, by default that on standard input",
     command_run},
    {CHAT, "chat", "MODEL", "Hold a conversation", command_chat},
    {SERVE, "serve", "MODEL [--host H] [--port 8080] [--api-key K] [-np N]", "Answer OpenAI's clients over HTTP",
     command_serve},
    {EMBED, "embed", "MODEL [-p TEXT] [-f FILE] [--ids 1,2,3]",
     "Print each line's embedding as a JSON array, by default of standard input", command_embed},
    {RERANK, "rerank", "MODEL -p QUERY [-f FILE]",
     "Score each line as an answer to the query, by default of standard input", command_rerank},
    {TOKENIZE, "tokenize", "MODEL -p TEXT | -f FILE", "Print a text's token ids as a JSON array", command_tokenize},
    {LOGITS, "logits", "MODEL --ids 1,2,3 -o FILE", "Write each token's logits as raw f32", command_logits},
    {PERPLEXITY, "perplexity", "MODEL -f FILE", "Print the perplexity of a text, as llama.cpp computes it",
     command_perplexity},
    {BENCH, "bench", "MODEL [-p 512] [-n 64]", "Measure speed and memory", command_bench},
    {LIST, "list", "architectures|ops|types|steps|cpus|pretokenizers", "Name what this build supports", command_list},
};

const char *command_name(unsigned command) {
    for (const Command *c = commands; c < commands + COUNT(commands); c++)
        if (c->id == command) return c->name;
    return NULL;
}

static void print_overview(FILE *to) {
    fprintf(to, "Decant turns GGUF models into OpenVINO models, and runs them.\n\n");
    for (const Command *c = commands; c < commands + COUNT(commands); c++)
        fprintf(to, "  decant %-11s%s\n      %s\n", c->name, c->usage, c->summary);
    fprintf(to, "\nMODEL is a GGUF file, or hf:OWNER/REPO[:QUANT] for one from Hugging Face.\n"
                "`decant COMMAND --help` lists a command's flags, and `decant --version` gives the version.\n");
}

int command_list(const decant_model *model, const Arguments *args) {
    static const char *const kinds[] = {[DECANT_LIST_ARCHITECTURES] = "architectures",
                                        [DECANT_LIST_OPS] = "ops",
                                        [DECANT_LIST_TYPES] = "types",
                                        [DECANT_LIST_STEPS] = "steps",
                                        [DECANT_LIST_CPUS] = "cpus",
                                        [DECANT_LIST_PRETOKENIZERS] = "pretokenizers"};
    for (decant_list_kind kind = 0; kind < COUNT(kinds); kind++) {
        if (strcmp(args->operand, kinds[kind]) != 0) continue;
        for (size_t i = 0; decant_list(kind, i); i++)
            puts(decant_list(kind, i));
        return EXIT_DONE;
    }
    return complain(EXIT_USAGE, "cannot list '%s'; see `decant list --help`", args->operand);
}

static void print_dump(void *user, const char *step, const char *text) {
    fprintf(stderr, "; after %s\n%s", step, text);
}

static void print_notice(void *user, const char *text) { complain(EXIT_DONE, "%s", reword(text).text); }

static bool gives_text(const Arguments *args) { return args->prompt || args->prompt_file; }

static bool is_complete(CommandId command, const Arguments *args) {
    if (!args->operand) return false;
    if ((command & (CONVERT | LOGITS)) && !args->output) return false;
    if (command == RERANK) return args->prompt;
    if (args->ids) return !gives_text(args);
    return gives_text(args) || !(command & (TOKENIZE | LOGITS | PERPLEXITY));
}

/* `chat` always reads it, and the commands that take no text could not be expected to. */
static bool ignores_standard_input(CommandId command, const Arguments *args) {
    if (command == RERANK) return args->prompt_file && !args->names_standard_input;
    if (!(command & (RUN | EMBED | TOKENIZE | PERPLEXITY)) || args->names_standard_input) return false;
    return gives_text(args) || args->ids || args->chat.messages_file;
}

/* Returns whether it had to. */
static bool notice_ignored_input(CommandId command, const Arguments *args) {
    if (!ignores_standard_input(command, args) || !standard_input_has_bytes()) return false;
    complain(EXIT_DONE, "standard input is ignored, since a flag gives the input; -f - reads it");
    return true;
}

/* The library takes the values of every --override-kv as one list. */
static int open_with_overrides(const Arguments *args, decant_model **model) {
    size_t size = 1;
    for (size_t i = 0; i < args->overrides.count; i++)
        size += strlen(args->overrides.at[i]) + 1;
    char *list = calloc(size, 1);
    if (!list) return out_of_memory();
    char *end = list;
    for (size_t i = 0; i < args->overrides.count; i++) {
        if (i) *end++ = ',';
        end = stpcpy(end, args->overrides.at[i]);
    }
    decant_options options = args->options;
    options.override_kv = list;
    int status = open_model(args->operand, &args->hub, &options, model);
    free(list);
    return status;
}

static int handle_model(const Command *command, const decant_model *model, const Arguments *args) {
    bool has_noticed = notice_ignored_input(command->id, args);
    int status = command->handler(model, args);
    if (!status && !has_noticed) notice_ignored_input(command->id, args); /* the pipe's writer may be slow */
    return status;
}

static int carry_out(const Command *command, Arguments *args) {
    if (args->help) {
        printf("Usage: decant %s %s\n%s.\n\n", command->name, command->usage, command->summary);
        print_flags(command->id);
        return EXIT_DONE;
    }
    if (!is_complete(command->id, args))
        return complain(EXIT_USAGE, "usage: decant %s %s", command->name, command->usage);
    if (command->id & (LIST | SERVE)) return command->handler(NULL, args);

    decant_model *model = NULL;
    int status = open_with_overrides(args, &model);
    if (!status) status = open_adapters(&args->lora, &args->hub, &args->options);
    if (!status) status = handle_model(command, model, args);
    close_adapters(&args->options);
    decant_model_close(model);
    return status;
}

static int run_command(const Command *command, char **words) {
    Arguments args = {
        .options = DECANT_OPTIONS_INIT,
        .predict = -1,
        .prefill = -1,
        .bench_prompt = 512,
        .bench_generate = 64,
        .repetitions = 3,
        .embed.normalize = 2,
        .serve = {.host = "127.0.0.1", .port = 8080, .app.max_queue = NOT_GIVEN},
        .sampling = {.repeat_penalty = NAN,
                     .repeat_last_n = NOT_GIVEN,
                     .top_k = NOT_GIVEN,
                     .top_p = NAN,
                     .min_p = NAN,
                     .temperature = NAN,
                     .seed = DECANT_RANDOM_SEED},
    };
    args.options.dump = print_dump;
    args.options.notice = print_notice;
    int status = parse_flags(command->id, words, &args);
    if (!status) status = carry_out(command, &args);
    free(args.made_operand);
    free(args.logit_biases.at);
    free(args.images.at);
    free(args.lora.at);
    free(args.stops.at);
    free(args.overrides.at);
    free(args.serve.hosts.at);
    free(args.serve.origins.at);
    return status;
}

static int refuse_command(const char *word) {
    Nearest nearest = {.typed = word};
    for (const Command *c = commands; c < commands + COUNT(commands); c++)
        nearest_consider(&nearest, c->name);
    nearest_consider(&nearest, "--help");
    nearest_consider(&nearest, "--version");
    if (nearest.name[0]) return complain(EXIT_USAGE, "unknown command '%s'; did you mean %s?", word, nearest.name);
    bool is_flag_or_model = word[0] == '-' || strpbrk(word, "./:");
    if (is_flag_or_model)
        return complain(EXIT_USAGE, "a command comes first, as in `decant run %s ...`; see `decant --help`", word);
    return complain(EXIT_USAGE, "unknown command '%s'; see `decant --help`", word);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    for (const Command *c = commands; c < commands + COUNT(commands); c++)
        if (!strcmp(argv[1], c->name)) return run_command(c, argv + 2);
    if (!strcmp(argv[1], "--version"))
        printf("decant %s\n", decant_version());
    else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
        print_overview(stdout);
    else
        return refuse_command(argv[1]);
    return EXIT_DONE;
}

/* A file that we write must not get the number of a closed standard stream, and with it our messages. */
static void fill_closed_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv) {
    fill_closed_streams();
    int status = dispatch(argc, argv);
    fflush(stdout);
    if (!status && ferror(stdout)) return cannot_write();
    return status;
}
