#include "tokenizer/split.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Unicode's White_Space. PCRE2's own \s has one character more, U+180E. */
#define WHITE "\\t-\\r\\x{85}\\p{Z}"
#define SPACE "[" WHITE "]"
#define SYMBOLS "[^" WHITE "\\p{L}\\p{N}]+"
#define SPACES_BUT_LAST SPACE "+(?![^" WHITE "])|" SPACE "+"

#define GPT2 "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+| ?" SYMBOLS "|" SPACES_BUT_LAST
#define GPT4(digits)                                                                                             \
    "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" digits "| ?" SYMBOLS "[\\r\\n]*|" SPACE \
    "*[\\r\\n]+|" SPACES_BUT_LAST

static const Pretokenizer pretokenizers[] = {
    {.names = {"llama3", "llama-v3", "llama-bpe", "falcon3"},
     .patterns = {GPT4("\\p{N}{1,3}")},
     .adds_bos = true,
     .whole_words_first = true},
    {.names = {"qwen2", "deepseek-r1-qwen"}, .patterns = {GPT4("\\p{N}")}},
    {.names = {"smollm", "starcoder"}, .patterns = {"\\p{N}", GPT2}},
    {.names = {"gpt-2"}, .patterns = {GPT2}},
};

static const Pretokenizer *find_pretokenizer(Str name) {
    for (const Pretokenizer *row = pretokenizers; row < pretokenizers + COUNT(pretokenizers); row++)
        for (size_t i = 0; i < COUNT(row->names) && row->names[i]; i++)
            if (str_is(name, row->names[i])) return row;
    return NULL;
}

static bool fail_in_pcre2(int code, Error *err) {
    PCRE2_UCHAR reason[120];
    pcre2_get_error_message(code, reason, sizeof reason);
    return fail(err, DECANT_FAILED, "cannot split the text into words: %s", (const char *)reason);
}

bool splitter_init(Splitter *splitter, Str name, Error *err) {
    splitter->kind = find_pretokenizer(name);
    if (!splitter->kind)
        return fail(
            err, DECANT_UNSUPPORTED,
            "pre-tokenizer '%.*s' (key tokenizer.ggml.pre) is not supported; `decant logits` takes token ids instead",
            STR_ARGS(name));
    for (size_t i = 0; i < MAX_PATTERNS && splitter->kind->patterns[i]; i++) {
        int code;
        PCRE2_SIZE offset;
        splitter->codes[i] = pcre2_compile((PCRE2_SPTR)splitter->kind->patterns[i], PCRE2_ZERO_TERMINATED,
                                           PCRE2_UTF | PCRE2_UCP, &code, &offset, NULL);
        if (!splitter->codes[i]) return fail_in_pcre2(code, err);
        pcre2_jit_compile(splitter->codes[i], PCRE2_JIT_COMPLETE); /* where this fails, PCRE2 interprets */
    }
    return true;
}

void splitter_free(Splitter *splitter) {
    for (size_t i = 0; i < MAX_PATTERNS; i++) pcre2_code_free(splitter->codes[i]);
}

typedef struct {
    const Splitter *splitter;
    pcre2_match_data *match;
    void (*on_word)(void *user, Str word);
    void *user;
    Error *err;
} Walk;

static void split(const Walk *walk, size_t level, Str text) {
    if (!text.length || failed(walk->err)) return;
    if (level == MAX_PATTERNS || !walk->splitter->codes[level]) {
        walk->on_word(walk->user, text);
        return;
    }
    for (size_t at = 0; at < text.length && !failed(walk->err);) {
        int found = pcre2_match(walk->splitter->codes[level], (PCRE2_SPTR)text.data, text.length, at,
                                PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, walk->match, NULL);
        if (found < 0 && found != PCRE2_ERROR_NOMATCH) fail_in_pcre2(found, walk->err);
        const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(walk->match);
        size_t begin = found < 0 ? text.length : bounds[0], end = found < 0 ? text.length : bounds[1];
        split(walk, level + 1, (Str){text.data + at, begin - at});
        split(walk, level + 1, (Str){text.data + begin, end - begin});
        at = end;
    }
}

void splitter_run(const Splitter *splitter, Str text, void (*on_word)(void *user, Str word), void *user, Error *err) {
    Walk walk = {splitter, pcre2_match_data_create(1, NULL), on_word, user, err};
    if (!walk.match) fail(err, DECANT_NO_MEMORY, "out of memory");
    split(&walk, 0, text);
    pcre2_match_data_free(walk.match);
}
