#include "tokenizer/pairs.h"

#include "tokenizer/models.h"

static const char template_key[] = "tokenizer.chat_template.rerank";

/* ---- Between special tokens ---- */

static void push_role(Ids *ids, int32_t id, const char *role, Error *err) {
    (void)vec_push(ids, required_token(id, role, err), err);
}

static bool adds_separator(const Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    Str pretokenizer = meta_string(meta, "tokenizer.ggml.pre", "", err);
    bool is_like_roberta = str_is_among(pretokenizer, "jina-v1-en jina-v2-code roberta-bpe");
    return meta_bool(meta, "tokenizer.ggml.add_sep_token", tokenizer->model == &wordpiece_model || is_like_roberta,
                     err);
}

/* The keys count even for WordPiece, which frames a single text whatever they say. */
static void read_special_tokens(PairFormat *format, const Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    const Roles *roles = &tokenizer->vocabulary.roles;
    if (meta_bool(meta, "tokenizer.ggml.add_bos_token", tokenizer->first != MAP_ABSENT, err))
        push_role(&format->opening, roles->bos, "bos", err);
    if (meta_bool(meta, "tokenizer.ggml.add_eos_token", tokenizer->adds_eos, err)) {
        int32_t end = roles->eos == MAP_ABSENT ? roles->separator : roles->eos;
        push_role(&format->middle, end, "eos", err);
        push_role(&format->closing, end, "eos", err);
    }
    if (adds_separator(tokenizer, meta, err)) push_role(&format->middle, roles->separator, "seperator", err);
    if (!format->middle.count)
        fail(err, DECANT_UNSUPPORTED,
             "nothing would part a query from a document, as the file adds no EOS or SEP token and has no key %s; "
             "convert the model again",
             template_key);
}

/* ---- In a template ---- */

/* A stretch of a template, cut before its first special token and after its last. With none, all of it is `head`. */
typedef struct {
    Str head, tokens, tail;
} Stretch;

static Stretch cut_at_specials(const Tokenizer *tokenizer, Str text, Error *err) {
    size_t first = text.length;
    size_t end = text.length;
    const Token **owners = heap_array(text.length, sizeof(const Token *), err);
    if (owners) claim_specials(tokenizer, text, true, owners, err);
    for (size_t at = 0; at < text.length && !failed(err); at++) {
        if (!owners[at]) continue;
        first = MIN(first, at);
        end = at + 1;
    }
    free(owners);
    Stretch stretch = {.head = str_take(&text, first)};
    stretch.tokens = str_take(&text, end - first);
    stretch.tail = text;
    return stretch;
}

/* Takes the text before the placeholder, and the placeholder, off `rest`. */
static Str take_until(Str *rest, const char *placeholder, Error *err) {
    const char *found = memmem(rest->data, rest->length, placeholder, strlen(placeholder));
    if (!found) {
        fail(err, DECANT_UNSUPPORTED,
             "key %s must have {query} and then {document}; set it with the option override_kv", template_key);
        return str_of("");
    }
    Str before = str_take(rest, (size_t)(found - rest->data));
    str_take(rest, strlen(placeholder));
    return before;
}

static void refuse_placeholders(Str text, Error *err) {
    if (str_holds(text, str_of("{query}")) || str_holds(text, str_of("{document}")))
        fail(err, DECANT_UNSUPPORTED, "key %s has {query} or {document} twice; set it with the option override_kv",
             template_key);
}

static void read_template(PairFormat *format, const Tokenizer *tokenizer, Str template, Error *err) {
    Str start = take_until(&template, "{query}", err);
    Str gap = take_until(&template, "{document}", err);
    refuse_placeholders(start, err);
    refuse_placeholders(gap, err);
    refuse_placeholders(template, err);

    Stretch opening = cut_at_specials(tokenizer, start, err);
    Stretch middle = cut_at_specials(tokenizer, gap, err);
    Stretch closing = cut_at_specials(tokenizer, template, err);
    format->query.before = opening.tokens.length ? opening.tail : start;
    format->query.after = middle.tokens.length ? middle.head : str_of("");
    format->document.before = middle.tokens.length ? middle.tail : gap;
    format->document.after = closing.head;
    tokenizer_encode_trusted(tokenizer, str_take(&start, start.length - format->query.before.length), &format->opening,
                             err);
    tokenizer_encode_trusted(tokenizer, middle.tokens, &format->middle, err);
    tokenizer_encode_trusted(tokenizer, str_from(template, closing.head.length), &format->closing, err);
}

bool pair_format_init(PairFormat *format, const Tokenizer *tokenizer, const Metadata *meta, Error *err) {
    Surround nothing = {.before = str_of(""), .after = str_of("")};
    Str template = meta_string(meta, template_key, "", err);
    *format = (PairFormat){.query = nothing, .document = nothing, .has_template = template.length > 0};
    if (format->has_template)
        read_template(format, tokenizer, template, err);
    else
        read_special_tokens(format, tokenizer, meta, err);
    return !failed(err);
}

void pair_format_free(PairFormat *format) {
    free(format->opening.at);
    free(format->middle.at);
    free(format->closing.at);
}

/* ---- Encoding ---- */

static void append_surrounded(Text *text, Surround surround, Str content) {
    text_append(text, surround.before);
    text_append(text, content);
    text_append(text, surround.after);
}

static void append_ids(Ids *ids, const Ids *more, Error *err) {
    if (!more->count || !vec_reserve(ids, more->count, err)) return;
    memcpy(ids->at + ids->count, more->at, more->count * sizeof *more->at);
    ids->count += more->count;
}

/* The two texts of a pair, with their surroundings, end to end. */
typedef struct {
    Str both;
    size_t query_length;
} PairText;

typedef struct {
    Ids first, second;
} PairTokens;

static PairTokens encode_apart(const Tokenizer *tokenizer, PairText text, Error *err) {
    PairTokens tokens = {0};
    Str query = str_take(&text.both, text.query_length);
    tokenizer_encode_data(tokenizer, query, &tokens.first, err);
    tokenizer_encode_data(tokenizer, text.both, &tokens.second, err);
    return tokens;
}

static void free_tokens(PairTokens *tokens) {
    free(tokens->first.at);
    free(tokens->second.at);
}

/* A cut takes only the end of one text. So where the query must be cut too, the two stay apart. */
static PairTokens encode_as_one(const Tokenizer *tokenizer, PairText text, size_t room, Error *err) {
    PairTokens joined = {0};
    tokenizer_encode_data(tokenizer, text.both, &joined.first, err);
    if (joined.first.count <= room) return joined;
    PairTokens apart = encode_apart(tokenizer, text, err);
    if (apart.first.count <= room / 2) {
        free_tokens(&apart);
        return joined;
    }
    free_tokens(&joined);
    return apart;
}

/* Hugging Face's "longest first", which exports use too: a text keeps half of the room, or what the other leaves. */
static void share_room(Ids *first, Ids *second, size_t room) {
    if (first->count + second->count <= room) return;
    Ids *longer = first->count >= second->count ? first : second;
    Ids *shorter = longer == first ? second : first;
    shorter->count = MIN(shorter->count, room / 2);
    longer->count = room - shorter->count;
}

void pair_encode(const PairFormat *format, const Tokenizer *tokenizer, Str query, Str document, size_t limit, Ids *ids,
                 Error *err) {
    Text both = {.err = err};
    append_surrounded(&both, format->query, query);
    PairText text = {.query_length = text_str(&both).length};
    append_surrounded(&both, format->document, document);
    text.both = text_str(&both);

    size_t room = limit > frame_length(format) ? limit - frame_length(format) : SIZE_MAX;
    PairTokens tokens;
    if (is_one_text(format))
        tokens = encode_as_one(tokenizer, text, room, err);
    else
        tokens = encode_apart(tokenizer, text, err);
    share_room(&tokens.first, &tokens.second, room);

    append_ids(ids, &format->opening, err);
    append_ids(ids, &tokens.first, err);
    append_ids(ids, &format->middle, err);
    append_ids(ids, &tokens.second, err);
    append_ids(ids, &format->closing, err);
    free_tokens(&tokens);
    free(both.at);
}
