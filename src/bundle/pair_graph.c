/* The graph has both of its inputs from the start. GenAI can add the second, but then knows no templates.
 *
 * Given no documents, it encodes the first input's texts bare. Model Server does that, and frames the pairs itself. */
#include "bundle/pair_graph.h"

#include "bundle/text_graphs.h"

typedef struct {
    Ir *g;
    Value count;    /* of rows, as i32 [1] */
    Value is_pairs; /* an i32 scalar: 1, or 0 if there are no documents */
    VEC(Ragged) segments;
} PairRows;

/* The groups of texts that are encoded, each with one for every row. Only a format of one text has the last. */
typedef enum { QUERIES, DOCUMENTS, JOINED_PAIRS } TextGroup;

static Ragged lists_of_group(const PairRows *rows, Ragged lists, TextGroup group) {
    Ir *g = rows->g;
    Value first = ir_mul(g, rows->count, i32_scalar(g, (int32_t)group));
    Value end = ir_add(g, first, rows->count);
    Value step = i32_vector(g, 1, &(int32_t){1});
    lists.begins = vector_op(g, IR_SLICE, I32, NULL, INPUTS(lists.begins, first, end, step));
    lists.ends = vector_op(g, IR_SLICE, I32, NULL, INPUTS(lists.ends, first, end, step));
    return lists;
}

/* ---- Segments, which are joined row by row ---- */

static void add_segment(PairRows *rows, Ragged segment) { (void)vec_push(&rows->segments, segment, rows->g->err); }

/* The same in every pair. */
static void add_constant(PairRows *rows, size_t count, const int32_t *items) {
    Ir *g = rows->g;
    if (!count) return;
    Value end = ir_mul(g, rows->is_pairs, i32_scalar(g, (int32_t)count));
    add_segment(rows, (Ragged){.begins = i32_scalar(g, 0), .ends = end, .items = i32_vector(g, count, items)});
}

static Ragged join_segments(PairRows *rows) {
    Ragged joined = combined(rows->g, rows->segments.count, rows->segments.at);
    rows->segments.count = 0;
    return joined;
}

/* ---- Texts. Only lists of i32 can be joined, so here each byte is one. ---- */

static void add_words(PairRows *rows, Str words) {
    int32_t *bytes = ir_scratch(rows->g, (Size)words.length);
    if (!bytes) return;
    for (size_t i = 0; i < words.length; i++)
        bytes[i] = (uint8_t)words.data[i];
    add_constant(rows, words.length, bytes);
}

static Value repeated(Ir *g, Value x, Value count) { return vector_op(g, IR_BROADCAST, I32, NULL, INPUTS(x, count)); }

/* One for each row, from the `count` texts that start at `first`. With none, the rows are empty. */
static Ragged text_of_each_row(const PairRows *rows, Ragged texts, Value first, Value count) {
    Ir *g = rows->g;
    Value one = i32_scalar(g, 1);
    Value places = places_in(g, repeated(g, one, rows->count));
    Value last = ir_sub(g, ir_binary(g, IR_MAXIMUM, count, one), one);
    places = ir_add(g, ir_binary(g, IR_MINIMUM, places, last), first);
    texts.begins = ir_gather(g, texts.begins, places, 0, 0);
    texts.ends = ir_gather(g, texts.ends, places, 0, 0);
    texts.ends = ir_select(g, ir_binary(g, IR_GREATER, one, count), texts.begins, texts.ends);

    /* CombineSegments makes room only for as many items as it is given, though all rows may read the same ones. */
    Value total = ir_reduce(g, IR_REDUCE_SUM, ir_sub(g, texts.ends, texts.begins), 0);
    texts.items = appended(g, ir_convert(g, texts.items, I32), repeated(g, i32_scalar(g, 0), total));
    return texts;
}

static void add_surrounded(PairRows *rows, Surround surround, Ragged texts) {
    add_words(rows, surround.before);
    add_segment(rows, texts);
    add_words(rows, surround.after);
}

static Ragged followed_by(Ir *g, Ragged lists, Ragged more) {
    Value offset = length_of(g, lists.items);
    lists.begins = appended(g, lists.begins, ir_add(g, more.begins, offset));
    lists.ends = appended(g, lists.ends, ir_add(g, more.ends, offset));
    lists.items = appended(g, lists.items, more.items);
    return lists;
}

static Ragged all_groups(PairRows *rows, const PairFormat *format, Ragged queries, Ragged documents) {
    Ir *g = rows->g;
    add_surrounded(rows, format->query, queries);
    Ragged texts = join_segments(rows);
    add_surrounded(rows, format->document, documents);
    texts = followed_by(g, texts, join_segments(rows));
    if (is_one_text(format)) {
        add_surrounded(rows, format->query, queries);
        add_surrounded(rows, format->document, documents);
        texts = followed_by(g, texts, join_segments(rows));
    }
    texts.items = ir_convert(g, texts.items, U8);
    return texts;
}

/* ---- Tokens ---- */

typedef struct {
    Ragged first, second;
} TokenPairs;

static Value is_longer(Ir *g, Ragged lists, int32_t length) {
    return ir_binary(g, IR_GREATER, ir_sub(g, lists.ends, lists.begins), i32_scalar(g, length));
}

/* As in pair_encode, a pair stays apart only where its query must be cut. */
static TokenPairs joined_where_possible(Ir *g, TokenPairs pairs, Ragged joined, int32_t room) {
    Value stays_apart = ir_binary(g, IR_BITWISE_AND, is_longer(g, joined, room), is_longer(g, pairs.first, room / 2));
    pairs.first.begins = ir_select(g, stays_apart, pairs.first.begins, joined.begins);
    pairs.first.ends = ir_select(g, stays_apart, pairs.first.ends, joined.ends);
    pairs.second.ends = ir_select(g, stays_apart, pairs.second.ends, pairs.second.begins);
    return pairs;
}

static TokenPairs truncated(Ir *g, TokenPairs pairs, Value room) {
    Value op = string_op(g, IR_TRUNCATE, "iiiiii", NULL,
                         INPUTS(RAGGED(pairs.first), RAGGED(pairs.second), room, byte_vector(g, str_of("right")),
                                byte_vector(g, str_of("longest_first"))));
    return (TokenPairs){.first = ragged_at(op, 0), .second = ragged_at(op, 3)};
}

/* GenAI counts every segment that is no text as one token. */
static void add_tokens(PairRows *rows, const Ids *tokens) {
    for (size_t i = 0; i < tokens->count; i++)
        add_constant(rows, 1, &tokens->at[i]);
}

static Ragged framed_pairs(PairRows *rows, const PairFormat *format, TokenPairs pairs) {
    add_tokens(rows, &format->opening);
    add_segment(rows, pairs.first);
    add_tokens(rows, &format->middle);
    add_segment(rows, pairs.second);
    add_tokens(rows, &format->closing);
    return join_segments(rows);
}

void build_pair_encoder(Ir *g, const Tokenizer *tokenizer, const Metadata *meta, const PairFormat *format,
                        int32_t limit) {
    Value first_input = string_input(g, "string_input_1");
    Value second_input = string_input(g, "string_input_2");
    Value query_count = length_of(g, first_input);
    Value document_count = length_of(g, second_input);
    PairRows rows = {.g = g, .count = ir_reshape(g, ir_binary(g, IR_MAXIMUM, query_count, document_count), SHAPE(1))};
    rows.is_pairs = ir_binary(g, IR_MINIMUM, document_count, i32_scalar(g, 1));

    /* They are joined first, since OpenVINO cannot unpack an input that has no strings. */
    Ragged given = with_spare_text(g, unpacked(g, appended(g, first_input, second_input)));
    Ragged queries = text_of_each_row(&rows, given, i32_scalar(g, 0), query_count);
    Ragged documents = text_of_each_row(&rows, given, query_count, document_count);
    Ragged texts = all_groups(&rows, format, queries, documents);

    Ragged tokens = encoded_texts(g, tokenizer, meta, texts, CONTROLS_STAY_TEXT);
    TokenPairs pairs = {.first = lists_of_group(&rows, tokens, QUERIES)};
    pairs.second = lists_of_group(&rows, tokens, DOCUMENTS);

    int32_t room = (int32_t)MAX(limit - (int64_t)frame_length(format), 0);
    if (is_one_text(format)) pairs = joined_where_possible(g, pairs, lists_of_group(&rows, tokens, JOINED_PAIRS), room);
    pairs = truncated(g, pairs, truncation_limit(g, room));
    add_token_results(g, tokenizer_vocabulary(tokenizer), framed_pairs(&rows, format, pairs), true);
    free(rows.segments.at);
}
