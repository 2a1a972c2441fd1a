/* Every flag, once: for parsing and for --help. */
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

typedef enum { SWITCH, TEXT, TEXTS, NUMBER, SEED, REAL, CHOICE } FlagKind;

typedef struct {
    unsigned commands;
    char letter;
    const char *name;
    const char *value; /* for --help. Of a choice: the words for 1, 2, ..., parted by bars */
    FlagKind kind;
    size_t offset; /* in Arguments */
    int32_t least; /* of a number */
    const char *help;
} Flag;

#define AT(field) offsetof(Arguments, field)
enum {
    TALKING = RUN | CHAT,
    RUNNING = TALKING | LOGITS | BENCH | EMBED | PERPLEXITY,
    BUILDING = RUNNING | CONVERT,
    ANY = 0xffff
};

static const Flag flags[] = {
    {RUN | TOKENIZE | EMBED, 'p', "prompt", "TEXT", TEXT, AT(prompt), 0, "the text"},
    {RUN | TOKENIZE | EMBED, 'f', "file", "FILE", TEXT, AT(prompt_file), 0, "a UTF-8 file with the text"},
    {CHAT, 'p', "prompt", "TEXT", TEXT, AT(prompt), 0, "the first message"},
    {CHAT, 'f', "file", "FILE", TEXT, AT(prompt_file), 0, "a UTF-8 file with the first message"},
    {TALKING, 'n', "predict", "N", NUMBER, AT(predict), -1, "the most tokens in an answer (default -1: no limit)"},
    {RUN, 0, "raw", NULL, SWITCH, AT(raw), 0, "use the text as it is, with no chat template"},
    {TALKING, 0, "system-prompt", "TEXT", TEXT, AT(chat.system), 0, "the system prompt"},
    {TALKING, 0, "system-prompt-file", "FILE", TEXT, AT(chat.system_file), 0, "a UTF-8 file with the system prompt"},
    {TALKING, 0, "messages", "FILE", TEXT, AT(chat.messages_file), 0, "a JSON array of the messages so far"},
    {TALKING, 0, "tools", "FILE", TEXT, AT(chat.tools_file), 0, "a JSON array of the tools that the model may call"},
    {TALKING, 0, "reasoning", "on|off", CHOICE, AT(chat.reasoning), 0, "sets the template's enable_thinking"},
    {TALKING, 0, "chat-template-kwargs", "JSON", TEXT, AT(chat.variables), 0,
     "an object of variables for the template"},
    {TALKING, 0, "chat-template-file", "FILE", TEXT, AT(chat.template_file), 0, "Jinja, in place of the model's own"},
    {TALKING, 0, "temp", "X", REAL, AT(sampling.temperature), 0,
     "the temperature; 0 is greedy (default: the file's, or 0.8)"},
    {TALKING, 0, "top-k", "N", NUMBER, AT(sampling.top_k), -1, "0 for all (default: the file's, or 40)"},
    {TALKING, 0, "top-p", "X", REAL, AT(sampling.top_p), 0, "1 for all (default: the file's, or 0.95)"},
    {TALKING, 0, "min-p", "X", REAL, AT(sampling.min_p), 0, "0 for all (default: the file's, or 0.05)"},
    {TALKING, 0, "repeat-penalty", "X", REAL, AT(sampling.repeat_penalty), 0, "1 for none (default: the file's, or 1)"},
    {TALKING, 0, "repeat-last-n", "N", NUMBER, AT(sampling.repeat_last_n), -1,
     "tokens to penalize; -1 for all (default: the file's, or 64)"},
    {TALKING, 's', "seed", "N", SEED, AT(sampling.seed), -1, "of the sampler (default -1: random)"},
    {TALKING, 'r', "stop", "TEXT", TEXTS, AT(stops), 0, "end an answer before this text; may be given several times"},
    {TALKING, 0, "verbose-prompt", NULL, SWITCH, AT(verbose_prompt), 0,
     "print each prompt and its ids to standard error"},
    {TALKING, 0, "no-show-timings", NULL, SWITCH, AT(no_timings), 0, "print no timings"},
    {TOKENIZE, 0, "no-bos", NULL, SWITCH, AT(no_bos), 0, "add no BOS token"},
    {TOKENIZE, 0, "no-parse-special", NULL, SWITCH, AT(no_parse_special), 0, "treat control tokens as plain text"},
    {TALKING | TOKENIZE | EMBED | PERPLEXITY | CONVERT | INSPECT, 0, "pretokenizer", "NAME", TEXT,
     AT(options.pretokenizer), 0, "one of `decant list pretokenizers`, in place of the file's"},
    {LOGITS | EMBED, 0, "ids", "1,2,3", TEXT, AT(ids), 0, "the tokens"},
    {LOGITS, 'o', "output", "FILE", TEXT, AT(output), 0, "where the logits go, as [tokens, vocabulary]"},
    {LOGITS, 0, "prefill", "N", NUMBER, AT(prefill), 0, "feed N tokens at once, the rest singly (default: all)"},
    {EMBED | CONVERT, 0, "pooling", "none|mean|cls|last", CHOICE, AT(options.pooling), 0,
     "make embeddings, pooled so (default: as the file says)"},
    {EMBED, 0, "embd-normalize", "N", NUMBER, AT(normalize), -1,
     "the order of the norm to divide by, or -1 for none (default 2)"},
    {CONVERT, 'o', "output", "DIR", TEXT, AT(output), 0, "the folder to write"},
    {CONVERT, 0, "form", "stateless|stateful|genai", CHOICE, AT(options.form), 0,
     "the model's interface (default genai)"},
    {CONVERT, 0, "keep-caches", "NAME,NAME", TEXT, AT(options.keep_caches), 0,
     "caches that stay inputs and outputs in any form"},
    {CONVERT, 0, "force", NULL, SWITCH, AT(options.overwrite), 0, "replace an export that is in the folder"},
    {PERPLEXITY, 'f', "file", "FILE", TEXT, AT(prompt_file), 0, "a UTF-8 file with the text"},
    {PERPLEXITY, 0, "chunks", "N", NUMBER, AT(chunks), -1,
     "the most chunks to score, each as long as -c (default: all, of 512 tokens)"},
    {BENCH, 'p', "n-prompt", "N", NUMBER, AT(bench_prompt), 0, "tokens to prefill (default 512)"},
    {BENCH, 'n', "n-gen", "N", NUMBER, AT(bench_generate), 0, "tokens to decode (default 64)"},
    {BENCH, 'd', "n-depth", "N", NUMBER, AT(depth), 0, "tokens in the context before each test (default 0)"},
    {BENCH, 'r', "repetitions", "N", NUMBER, AT(repetitions), 1, "runs to average (default 3)"},
    {BENCH, 0, "profile", NULL, SWITCH, AT(options.profile), 0, "print where a token's time goes, by op"},
    {INSPECT | BENCH, 0, "json", NULL, SWITCH, AT(json), 0, "print JSON"},
    {BUILDING | INSPECT, 'c', "ctx-size", "N", NUMBER, AT(options.context_length), 0,
     "the context length (default: the trained one)"},
    {BUILDING | INSPECT, 0, "exact", NULL, SWITCH, AT(options.exact), 0, "compute in f32 throughout, cache included"},
    {BUILDING, 0, "weights", "packed|portable", CHOICE, AT(options.weights), 0,
     "default: packed to run on the CPU, else portable"},
    {BUILDING, 0, "zero-point", "exact|integer", CHOICE, AT(options.zero_point), 0,
     "of portable weights; integer alters them (default exact)"},
    {BUILDING, 0, "attention", "paged|sdpa|packed", CHOICE, AT(options.attention), 0,
     "default: the best that the model allows"},
    {RUNNING, 0, "device", "NAME", TEXT, AT(options.device), 0, "the OpenVINO device to run on (default CPU)"},
    {CONVERT, 0, "device", "NAME", TEXT, AT(options.device), 0, "the device that graph.pbtxt names (default CPU)"},
    {BUILDING, 't', "threads", "N", NUMBER, AT(options.threads), 0, "threads to run on (default: one for each core)"},
    {BUILDING, 0, "cpu", "ISA", TEXT, AT(options.cpu), 0, "the kernels to use: see `decant list cpus`"},
    {BUILDING, 0, "no-fusion", NULL, SWITCH, AT(options.no_fusion), 0, "give each packed product an op of its own"},
    {BUILDING, 0, "dump-after", "STEP", TEXT, AT(options.dump_after), 0,
     "print the graph after one of `decant list steps`, or all"},
    {ANY, 'h', "help", NULL, SWITCH, AT(help), 0, "print this"},
};

/* Other names that flags go by, most of them in llama.cpp. */
static const struct {
    const char *alias, *name;
} aliases[] = {{"sys", "system-prompt"}, {"system", "system-prompt"}, {"sysf", "system-prompt-file"},
               {"temperature", "temp"},  {"reverse-prompt", "stop"},  {"n-predict", "predict"}};

_Static_assert(sizeof(decant_form) == sizeof(int32_t), "choices are stored as numbers");

void print_flags(CommandId command) {
    for (const Flag *flag = flags; flag < flags + COUNT(flags); flag++) {
        if (!(flag->commands & command)) continue;
        int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s  %s\n", width < 38 ? 38 - width : 0, "", flag->help);
    }
}

bool parse_number(const char *text, const char **end, int32_t *number) {
    char *stop;
    errno = 0;
    long long value = strtoll(text, &stop, 10);
    *end = stop;
    *number = (int32_t)value;
    return stop != text && !errno && value == *number;
}

/* Counted from 1; or 0. */
static int32_t find_choice(const char *choices, const char *word) {
    for (int32_t number = 1; *choices; number++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(word) && !strncmp(choices, word, length)) return number;
        choices += length + (choices[length] == '|');
    }
    return 0;
}

static int store_real(const Flag *flag, const char *text, float *field) {
    char *end;
    *field = strtof(text, &end);
    if (end != text && !*end && isfinite(*field)) return EXIT_DONE;
    return complain(EXIT_USAGE, "--%s takes a number such as 0.5, not '%s'", flag->name, text);
}

static int store_seed(const char *text, uint32_t *field) {
    char *end;
    long long seed = strtoll(text, &end, 10);
    *field = (uint32_t)seed;
    if (end != text && !*end && seed >= -1 && seed <= UINT32_MAX) return EXIT_DONE;
    return complain(EXIT_USAGE, "--seed takes a whole number from -1 to %u, not '%s'", UINT32_MAX, text);
}

static int add_text(const char *text, Texts *texts) {
    const char **longer = reallocarray(texts->at, texts->count + 1, sizeof *longer);
    if (!longer) return out_of_memory();
    longer[texts->count++] = text;
    texts->at = longer;
    return EXIT_DONE;
}

static int store(const Flag *flag, const char *text, Arguments *args) {
    void *field = (char *)args + flag->offset;
    const char *end;
    int32_t number = 0;
    switch (flag->kind) {
    case SWITCH: *(bool *)field = true; return EXIT_DONE;
    case TEXT: *(const char **)field = text; return EXIT_DONE;
    case TEXTS: return add_text(text, field);
    case SEED: return store_seed(text, field);
    case REAL: return store_real(flag, text, field);
    case NUMBER:
        if (!parse_number(text, &end, &number) || *end || number < flag->least)
            return complain(EXIT_USAGE, "--%s takes a whole number from %d up, not '%s'", flag->name, flag->least,
                            text);
        break;
    case CHOICE:
        number = find_choice(flag->value, text);
        if (!number) return complain(EXIT_USAGE, "--%s takes %s, not '%s'", flag->name, flag->value, text);
        break;
    }
    memcpy(field, &number, sizeof number);
    return EXIT_DONE;
}

/* What getopt_long returns for a flag. */
static int code_of(const Flag *flag) { return flag->letter ? flag->letter : 256 + (int)(flag - flags); }

static int take(CommandId command, int code, char **argv, Arguments *args) {
    for (const Flag *flag = flags; flag < flags + COUNT(flags); flag++)
        if (flag->commands & command && code_of(flag) == code) return store(flag, optarg, args);
    if (code == ':') return complain(EXIT_USAGE, "%s needs a value", argv[optind - 1]);
    if (optopt > 0 && optopt < 256)
        return complain(EXIT_USAGE, "unknown flag -%c; see `decant %s --help`", optopt, argv[0]);
    return complain(EXIT_USAGE, "unknown flag %s; see `decant %s --help`", argv[optind - 1], argv[0]);
}

int parse_flags(CommandId command, int argc, char **argv, Arguments *args) {
    struct option longs[COUNT(flags) + COUNT(aliases) + 1] = {{0}}, *next_long = longs;
    char letters[2 * COUNT(flags) + 2] = ":", *next_letter = letters + 1;
    for (const Flag *flag = flags; flag < flags + COUNT(flags); flag++) {
        if (!(flag->commands & command)) continue;
        *next_long++ = (struct option){flag->name, flag->value ? required_argument : no_argument, NULL, code_of(flag)};
        for (size_t i = 0; i < COUNT(aliases); i++)
            if (!strcmp(aliases[i].name, flag->name))
                *next_long++ = (struct option){aliases[i].alias, required_argument, NULL, code_of(flag)};
        if (flag->letter) *next_letter++ = flag->letter;
        if (flag->letter && flag->value) *next_letter++ = ':';
    }
    /* As in llama.cpp, one dash will do before a name. */
    for (int code; (code = getopt_long_only(argc, argv, letters, longs, NULL)) != -1;) {
        int status = take(command, code, argv, args);
        if (status) return status;
    }
    if (optind < argc) args->operand = argv[optind++];
    return optind < argc
               ? complain(EXIT_USAGE, "unexpected argument '%s'; see `decant %s --help`", argv[optind], argv[0])
               : EXIT_DONE;
}
