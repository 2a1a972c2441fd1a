#include "tokenizer/split.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "tokenizer/unicode.h"

static bool fail_in_pcre2(int code, decant_status status, Error *err) {
    PCRE2_UCHAR reason[120];
    pcre2_get_error_message(code, reason, sizeof reason);
    return fail(err, status, "cannot split the text into words: %s", (const char *)reason);
}

static pcre2_code *compile(const char *pattern, Error *err) {
    if (!pattern) return NULL;
    int reason;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_UCP, &reason, &offset, NULL);
    if (code)
        pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where this fails, PCRE2 interprets */
    else
        fail_in_pcre2(reason, DECANT_FAILED, err);
    return code;
}

bool splitter_init(Splitter *splitter, const Pretokenizer *kind, Error *err) {
    splitter->kind = kind;
    splitter->rewrite = compile(kind->rewrite.pattern, err);
    for (size_t i = 0; i < MAX_PATTERNS; i++)
        splitter->codes[i] = compile(kind->patterns[i], err);
    return !failed(err);
}

void splitter_free(Splitter *splitter) {
    pcre2_code_free(splitter->rewrite);
    for (size_t i = 0; i < MAX_PATTERNS; i++)
        pcre2_code_free(splitter->codes[i]);
}

/* PCRE2 looks at a copy of the text, which has only characters that it knows. */
typedef struct {
    const Splitter *splitter;
    pcre2_match_data *match;
    Str text;
    Text copy;
    void (*on_word)(void *user, Str word);
    void *user;
    Error *err;
} SplitWalk;

typedef struct {
    size_t begin, end;
} TextSpan;

static void set_text(SplitWalk *walk, Str text) {
    walk->text = text;
    walk->copy.count = 0;
    while (text.length)
        text_append_character(&walk->copy, known_stand_in(take_character(&text)));
}

/* The first match in `within` from `at` on; or nothing, at its end. */
static TextSpan find(const SplitWalk *walk, const pcre2_code *code, TextSpan within, size_t at) {
    int found = pcre2_match(code, (PCRE2_SPTR)walk->copy.at + within.begin, within.end - within.begin,
                            at - within.begin, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, walk->match, NULL);
    if (found == PCRE2_ERROR_MATCHLIMIT || found == PCRE2_ERROR_JIT_STACKLIMIT)
        fail_in_pcre2(found, DECANT_BAD_INPUT, walk->err); /* only a very long word gets that far */
    else if (found < 0 && found != PCRE2_ERROR_NOMATCH)
        fail_in_pcre2(found, DECANT_FAILED, walk->err);
    if (found < 0) return (TextSpan){within.end, within.end};
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(walk->match);
    return (TextSpan){within.begin + bounds[0], within.begin + bounds[1]};
}

static Str text_in(const SplitWalk *walk, TextSpan span) {
    return (Str){walk->text.data + span.begin, span.end - span.begin};
}

/* A replacement may end in $1, which stands for the whole match. */
static void rewrite(const SplitWalk *walk, Text *out) {
    Str replacement = str_of(walk->splitter->kind->rewrite.replacement);
    bool keeps = str_ends(replacement, "$1");
    if (keeps) replacement.length -= strlen("$1");
    for (size_t at = 0; at < walk->text.length && !failed(walk->err);) {
        TextSpan found = find(walk, walk->splitter->rewrite, (TextSpan){0, walk->text.length}, at);
        text_append(out, text_in(walk, (TextSpan){at, found.begin}));
        if (found.begin < found.end) text_append(out, replacement);
        if (keeps) text_append(out, text_in(walk, found));
        at = found.end;
    }
}

static void split(const SplitWalk *walk, size_t level, TextSpan span) {
    if (span.begin == span.end || failed(walk->err)) return;
    if (level == MAX_PATTERNS || !walk->splitter->codes[level]) {
        walk->on_word(walk->user, text_in(walk, span));
        return;
    }
    for (size_t at = span.begin; at < span.end && !failed(walk->err);) {
        TextSpan found = find(walk, walk->splitter->codes[level], span, at);
        split(walk, level + 1, (TextSpan){at, found.begin});
        split(walk, level + 1, found);
        at = found.end;
    }
}

void splitter_run(const Splitter *splitter, Str text, void (*on_word)(void *user, Str word), void *user, Error *err) {
    SplitWalk walk = {.splitter = splitter,
                      .match = pcre2_match_data_create(1, NULL),
                      .copy = {.err = err},
                      .on_word = on_word,
                      .user = user,
                      .err = err};
    Text rewritten = {.err = err};
    if (!walk.match) fail(err, DECANT_NO_MEMORY, "out of memory");
    set_text(&walk, text);
    if (splitter->rewrite) {
        rewrite(&walk, &rewritten);
        set_text(&walk, text_str(&rewritten));
    }
    split(&walk, 0, (TextSpan){0, walk.text.length});
    free(rewritten.at);
    free(walk.copy.at);
    pcre2_match_data_free(walk.match);
}
