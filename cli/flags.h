/* What the table of flags and its parser share. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "cli.h"

/* Sets of commands. */
enum {
    TALKING = RUN | CHAT,
    ANSWERING = TALKING | SERVE,
    ENCODING = EMBED | RERANK,
    READING = TALKING | TOKENIZE | ENCODING | PERPLEXITY,
    RUNNING = ANSWERING | LOGITS | BENCH | ENCODING | PERPLEXITY,
    BUILDING = RUNNING | CONVERT,
    CACHING = (RUNNING & ~ENCODING) | INSPECT,
    ANY = 0xffff,
    OPENING = ANY & ~LIST
};

/* ---- flags.c ---- */

/* A PROMPT is the text of -p or -f, whose order counts. For a YARN_REAL, 0 is a value and not the default. */
typedef enum {
    SWITCH,
    SWITCH_OFF,
    TEXT,
    CAPITALS,
    PROMPT,
    TEXTS,
    NUMBER,
    SEED,
    REAL,
    YARN_REAL,
    CHOICE,
    ADAPTERS,
    SCALED_ADAPTERS,
    LOGIT_BIAS
} FlagKind;

typedef struct {
    unsigned commands;
    char letter;
    const char *name;
    const char *value; /* for --help. Of a choice: the words for 1, 2, ..., parted by bars */
    FlagKind kind;
    size_t offset;     /* in Arguments */
    const char *field; /* the one at that offset */
    int32_t least;     /* of a number */
    const char *help;
} Flag;

/* The flag of any of `commands` that is spelled so, dashes included; or NULL. */
const Flag *find_flag(unsigned commands, const char *spelling);
const Flag *find_flag_of_field(const char *field);              /* such as "options.threads" */
const Flag *next_flag(CommandId command, const Flag *previous); /* the first for NULL, and NULL after the last */
void consider_flags(Nearest *nearest, CommandId command);

/* ---- llama_flags.c ---- */

/* A flag of llama.cpp's that changes no result here. */
typedef struct {
    unsigned commands;
    const char *spellings; /* parted by spaces */
    const char *values;    /* those that change nothing, as patterns parted by spaces; NULL if it takes none */
    bool may_lack_value;
} IdleFlag;

const IdleFlag *find_idle_flag(unsigned commands, const char *spelling);
bool is_idle_value(const IdleFlag *flag, const char *value);

const char *our_word_for(const char *choice); /* the same, unless it is llama.cpp's for one of ours */

bool is_llama_flag(const char *spelling);
const char *llama_flag_advice(const char *spelling); /* what to do instead, or NULL */

#endif
