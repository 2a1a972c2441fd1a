/* Reads a command line. Only whole flags match: by abbreviation, llama.cpp's -ngl would be our -n. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "flags.h"

_Static_assert(sizeof(decant_form) == sizeof(int32_t), "choices are stored as numbers");

/* ---- Values ---- */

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
        choices += length;
        if (*choices == '|') choices++;
    }
    return 0;
}

static int store_real(const Flag *flag, const char *text, float *field) {
    char *end;
    *field = strtof(text, &end);
    if (end != text && !*end && isfinite(*field)) return EXIT_DONE;
    return complain(EXIT_USAGE, "--%s takes a number such as 0.5, not '%s'", flag->name, text);
}

static int store_yarn_real(const Flag *flag, const char *text, float *field) {
    int status = store_real(flag, text, field);
    if (*field == 0) *field = DECANT_YARN_ZERO;
    return status;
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

/* Such as 15043+1.5 or 15043-inf. */
static bool parse_logit_bias(const char *text, decant_logit_bias *bias) {
    const char *sign;
    if (!parse_number(text, &sign, &bias->token)) return false;
    if (*sign != '+' && *sign != '-') return false;
    char *end;
    bias->bias = strtof(sign, &end);
    return !*end && (isfinite(bias->bias) || bias->bias == -INFINITY);
}

static int add_logit_bias(const char *text, LogitBiases *biases) {
    decant_logit_bias bias;
    if (!parse_logit_bias(text, &bias))
        return complain(EXIT_USAGE,
                        "--logit-bias takes a token's id and a bias, such as 15+1, 15-0.5 or 15-inf, not '%s'", text);
    decant_logit_bias *longer = reallocarray(biases->at, biases->count + 1, sizeof *longer);
    if (!longer) return out_of_memory();
    longer[biases->count++] = bias;
    biases->at = longer;
    return EXIT_DONE;
}

static void store_prompt(const Flag *flag, const char *text, const char **field, Arguments *args) {
    if (*field) complain(EXIT_DONE, "-%c is given more than once, and only the last counts", flag->letter);
    *field = text;
    args->file_is_first = field == &args->prompt;
}

/* The text is an argument of the process, and so can be changed in place. */
static void store_in_capitals(const char *text, const char **field) {
    for (char *letter = (char *)text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    *field = text;
}

static int store_number(const Flag *flag, const char *text, int32_t *field) {
    const char *end;
    int32_t number;
    bool is_number = parse_number(text, &end, &number);
    if (!is_number || *end || number < flag->least)
        return complain(EXIT_USAGE, "--%s takes a whole number from %d up, not '%s'", flag->name, flag->least, text);
    *field = number;
    return EXIT_DONE;
}

/* The field may be an enum of any kind. */
static int store_choice(const Flag *flag, const char *text, void *field) {
    int32_t number = find_choice(flag->value, our_word_for(text));
    if (!number) return complain(EXIT_USAGE, "--%s takes %s, not '%s'", flag->name, flag->value, text);
    memcpy(field, &number, sizeof number);
    return EXIT_DONE;
}

/* `next_words` are those after `text`, of which it may take more. */
static int store(const Flag *flag, const char *text, char ***next_words, Arguments *args) {
    void *field = (char *)args + flag->offset;
    switch (flag->kind) {
    case SWITCH: *(bool *)field = true; return EXIT_DONE;
    case SWITCH_OFF: *(bool *)field = false; return EXIT_DONE;
    case PROMPT: store_prompt(flag, text, field, args); return EXIT_DONE;
    case TEXT: *(const char **)field = text; return EXIT_DONE;
    case CAPITALS: store_in_capitals(text, field); return EXIT_DONE;
    case TEXTS: return add_text(text, field);
    case LOGIT_BIAS: return add_logit_bias(text, field);
    case ADAPTERS: return add_adapters(field, text);
    case SCALED_ADAPTERS: return add_scaled_adapters(field, text, next_words);
    case SEED: return store_seed(text, field);
    case REAL: return store_real(flag, text, field);
    case YARN_REAL: return store_yarn_real(flag, text, field);
    case NUMBER: return store_number(flag, text, field);
    case CHOICE: return store_choice(flag, text, field);
    }
    return EXIT_DONE;
}

/* ---- Flags that a command lacks ---- */

/* Such as "run, chat and bench". */
static void name_commands_with(const char *spelling, char *names, size_t size) {
    unsigned left = 0;
    for (unsigned command = 1; command & ANY; command <<= 1)
        if (command_name(command) && find_flag(command, spelling)) left |= command;
    size_t length = 0;
    for (unsigned command = 1; left; command <<= 1) {
        if (!(left & command)) continue;
        left &= ~command;
        const char *joint = left ? ", " : " and ";
        length += (size_t)snprintf(names + length, size - length, "%s%s", length ? joint : "", command_name(command));
    }
}

static int refuse_llama_flag(CommandId command, const char *spelling, const char *value) {
    const char *advice = llama_flag_advice(spelling);
    return complain(EXIT_USAGE, "`decant %s` lacks llama.cpp's %s%s%s; %s", command_name(command), spelling,
                    value ? " " : "", value ? value : "", advice ? advice : "leave it out");
}

static int refuse_flag(CommandId command, const char *spelling) {
    const char *name = command_name(command);
    if (find_flag(ANY, spelling)) {
        char owners[256];
        name_commands_with(spelling, owners, sizeof owners);
        return complain(EXIT_USAGE, "%s is a flag of %s, not of %s; see `decant %s --help`", spelling, owners, name,
                        name);
    }
    if (is_llama_flag(spelling)) return refuse_llama_flag(command, spelling, NULL);

    char letter[] = {'-', spelling[1], '\0'};
    if (find_flag(command, letter) && isdigit((unsigned char)spelling[2]))
        return complain(EXIT_USAGE, "unknown flag %s; did you mean %s %s?", spelling, letter, spelling + 2);
    Nearest nearest = {.typed = spelling};
    consider_flags(&nearest, command);
    if (nearest.name[0]) return complain(EXIT_USAGE, "unknown flag %s; did you mean %s?", spelling, nearest.name);
    return complain(EXIT_USAGE, "unknown flag %s; see `decant %s --help`", spelling, name);
}

/* ---- The command line ---- */

typedef struct {
    CommandId command;
    char **rest; /* the words to come, ended by NULL */
    Arguments *args;
} FlagParser;

/* `value` is what followed an equals sign, or NULL. */
static int take_own_flag(FlagParser *parser, const Flag *flag, const char *spelling, const char *value) {
    if (!flag->value) {
        if (value) return complain(EXIT_USAGE, "%s takes no value", spelling);
        return store(flag, "", &parser->rest, parser->args);
    }
    if (!value && !*parser->rest) return complain(EXIT_USAGE, "%s needs a value", spelling);
    if (!value) value = *parser->rest++;
    if (!strcmp(flag->value, "FILE") && names_standard_input(value)) {
        if (parser->args->names_standard_input)
            return complain(EXIT_USAGE, "%s names standard input, as an earlier flag does; give one a file", spelling);
        parser->args->names_standard_input = true;
    }
    return store(flag, value, &parser->rest, parser->args);
}

static int skip_idle_flag(FlagParser *parser, const IdleFlag *flag, const char *spelling, const char *value) {
    if (!value) {
        const char *next = *parser->rest;
        if (!flag->values) return EXIT_DONE;
        if (flag->may_lack_value && !(next && is_idle_value(flag, next))) return EXIT_DONE;
        if (!next) return complain(EXIT_USAGE, "%s needs a value", spelling);
        value = *parser->rest++;
    }
    if (is_idle_value(flag, value)) return EXIT_DONE;
    return refuse_llama_flag(parser->command, spelling, value);
}

static int take_flag(FlagParser *parser, const char *word) {
    char spelling[MAX_NAME];
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    snprintf(spelling, sizeof spelling, "%.*s", (int)length, word);
    for (char *c = spelling; *c; c++)
        if (*c == '_') *c = '-'; /* as llama.cpp does, for --top_k */

    const Flag *flag = find_flag(parser->command, spelling);
    if (flag) return take_own_flag(parser, flag, spelling, value);
    const IdleFlag *idle = find_idle_flag(parser->command, spelling);
    if (idle) return skip_idle_flag(parser, idle, spelling, value);
    return refuse_flag(parser->command, spelling);
}

static int refuse_argument(CommandId command, const char *word) {
    if (find_flag(command & READING, "-p"))
        return complain(EXIT_USAGE, "unexpected argument '%s'; a text goes after -p, in quotes", word);
    return complain(EXIT_USAGE, "unexpected argument '%s'; see `decant %s --help`", word, command_name(command));
}

/* `word` is the one that was no flag, or NULL. */
static int settle_operand(const char *word, Arguments *args) {
    int times_given = 0;
    if (word) times_given++;
    if (args->operand) times_given++;
    if (args->hub.repository) times_given++;
    if (times_given > 1) return complain(EXIT_USAGE, "the model is given twice; use one of MODEL, -m and -hf");
    if (args->hub.file && !args->hub.repository) return complain(EXIT_USAGE, "--hf-file needs -hf OWNER/REPO");
    if (word) args->operand = word;
    if (!args->hub.repository) return EXIT_DONE;
    args->made_operand = hub_name(&args->hub);
    args->operand = args->made_operand;
    if (!args->operand) return out_of_memory();
    return EXIT_DONE;
}

/* In place, as `word` is part of argv. */
static int unescape_word(const char *word) {
    return process_escapes(&(Input){.text = (char *)word, .length = strlen(word)});
}

/* What needs all flags to be known. */
static int settle_flags(Arguments *args) {
    if (args->options.threads < 0) args->options.threads = 0;
    if (args->chat.reasoning == REASONING_AUTO) args->chat.reasoning = 0;
    if (args->chat.template && args->chat.template_file)
        return complain(EXIT_USAGE, "give --chat-template or --chat-template-file, not both");
    if (!args->escape) return EXIT_DONE;
    int status = EXIT_DONE;
    if (args->embed.separator) status = unescape_word(args->embed.separator);
    for (size_t i = 0; i < args->stops.count && !status; i++)
        status = unescape_word(args->stops.at[i]);
    return status;
}

int parse_flags(CommandId command, char **words, Arguments *args) {
    FlagParser parser = {.command = command, .rest = words, .args = args};
    const char *operand = NULL;
    bool flags_ended = false;
    while (*parser.rest) {
        const char *word = *parser.rest++;
        bool is_flag = !flags_ended && word[0] == '-' && word[1];
        if (!is_flag) {
            if (operand) return refuse_argument(command, word);
            operand = word;
        } else if (!strcmp(word, "--")) {
            flags_ended = true;
        } else {
            int status = take_flag(&parser, word);
            if (status) return status;
        }
    }
    int status = settle_operand(operand, args);
    if (status) return status;
    return settle_flags(args);
}
