/* A matmul of many tokens: a span of a panel is unpacked once, and meets every token while it is in the cache. */
#include "kernels/isa.h"
#include "ops/weight/matmul_paths.h"

enum { LAP_TOKENS = 24 }; /* a whole number of any tile's passes */

static size_t span_number(const Matmul *job, size_t token, size_t column) {
    return column / SPAN * padded_for_tiles(job->tokens) + token;
}

void prepare_for_tiles(const Matmul *job, size_t token) {
    const Kernels *kernels = job->kernels;
    const float *x = row_at(job->x, MIN(token, job->tokens - 1)); /* padding repeats the last token */
    for (size_t at = 0; at < job->width; at += SPAN) {
        size_t length = MIN(job->width - at, SPAN);
        size_t span = span_number(job, token, at);
        if (job->quantized) kernels->quantize(x + at, length, job->form, (Int8Span *)job->quantized + span);
        if (job->in_bf16)
            kernels->round_to_bf16(x + at, length, &job->floats[span]);
        else if (job->floats)
            kernels->widen[TYPE_F32](x + at, length, job->floats[span].words);
    }
}

/* ---- One span of a panel ---- */

typedef struct {
    const Product *product;
    size_t first_row, column, length;
} SpanPlace;

/* Past the matrix's end, the last row stands in. */
static const uint8_t *blocks_at(SpanPlace place, size_t row) {
    const Matrix *weights = &place.product->weights;
    return matrix_at(weights, MIN(place.first_row + row, weights->height - 1), place.column);
}

static SpanPlace next_span(SpanPlace place) {
    size_t width = place.product->weights.width;
    place.column += place.length;
    if (place.column == width) {
        place.column = 0;
        place.first_row += PANEL_ROWS;
    }
    place.length = MIN(width - place.column, SPAN);
    return place;
}

typedef union {
    Panel int8;
    FloatPanel floats;
} AnyPanel;

static void pack_int8(const Kernels *kernels, SpanPlace place, Panel *panel) {
    const Type *type = place.product->weights.type;
    Unpacked rows[PANEL_ROWS];
    for (size_t r = 0; r < PANEL_ROWS; r++)
        kernels->unpack[type->id](blocks_at(place, r), place.length, &rows[r]);
    kernels->pack(type, rows, place.length, panel);
}

static size_t words_in(const Matmul *job, SpanPlace place) { return job->in_bf16 ? place.length / 2 : place.length; }

/* Whether a pack can read these rows' words in the file. It reads eight at a time. */
static bool can_pack_in_place(const Matmul *job, SpanPlace place, size_t top) {
    const Matrix *weights = &place.product->weights;
    bool has_words = job->in_bf16 || weights->type->id == TYPE_F32;
    return has_words && words_in(job, place) % 8 == 0 && place.first_row + top + PACK_ROWS <= weights->height;
}

static void pack_floats(const Matmul *job, SpanPlace place, FloatPanel *panel) {
    const Type *type = place.product->weights.type;
    size_t words = words_in(job, place);
    for (size_t top = 0; top < PANEL_ROWS; top += PACK_ROWS) {
        if (can_pack_in_place(job, place, top)) {
            job->kernels->pack_floats(blocks_at(place, top), type_bytes(type, job->width), words, top, panel);
            continue;
        }
        FloatSpan rows[PACK_ROWS];
        for (size_t r = 0; r < PACK_ROWS; r++) {
            if (job->in_bf16)
                memcpy(rows[r].words, blocks_at(place, top + r), words * sizeof(float));
            else
                expand_weights(job->kernels, type, blocks_at(place, top + r), words, rows[r].words);
        }
        job->kernels->pack_floats(rows, sizeof *rows, words, top, panel);
    }
}

static void multiply_lap(const Matmul *job, SpanPlace place, const AnyPanel *panel, size_t first, size_t tokens,
                         PanelSums *sums) {
    const Kernels *kernels = job->kernels;
    size_t span = span_number(job, first, place.column);
    if (uses_int8(place.product)) {
        const Int8Span *x = (const Int8Span *)job->quantized + span;
        kernels->tile(place.product->weights.type, &panel->int8, place.length, x, padded_for_tiles(tokens), sums);
    } else {
        FloatTile *tile = job->in_bf16 ? kernels->tile_bf16 : kernels->tile_f32;
        tile(&panel->floats, words_in(job, place), &job->floats[span], padded_for_tiles(tokens), sums);
    }
}

/* GCC drops the call of a function that only prefetches, unless it is inlined first. */
INLINE void prefetch_rows(SpanPlace place, size_t begin, size_t end) {
    size_t bytes = type_bytes(place.product->weights.type, place.length);
    for (size_t r = begin; r < end; r++) {
        const uint8_t *blocks = blocks_at(place, r);
        for (size_t at = 0; at < bytes + CACHE_LINE - 1; at += CACHE_LINE)
            __builtin_prefetch(blocks + at);
    }
}

/* Each token's row is in another page, where the hardware fetches nothing ahead. */
INLINE void prefetch_results(SpanPlace place, size_t first, size_t tokens) {
    for (size_t t = first; t < first + tokens; t++) {
        const float *results = row_at(place.product->out, t) + place.first_row;
        for (size_t at = 0; at < PANEL_ROWS; at += CACHE_LINE / sizeof *results)
            __builtin_prefetch(results + at, 1);
    }
}

/* A copy of a known size is inlined. */
static void store_results(SpanPlace place, size_t first, size_t tokens, const PanelSums *sums) {
    size_t count = place.product->weights.height - place.first_row;
    for (size_t t = 0; t < tokens; t++) {
        float *results = row_at(place.product->out, first + t) + place.first_row;
        if (count >= PANEL_ROWS)
            memcpy(results, sums[t], sizeof *sums);
        else
            memcpy(results, sums[t], count * sizeof *results);
    }
}

/* The tokens go by in laps. Each asks for its share of the next span's weights, and stores its results once they are
 * complete, so that memory works while the tile does. */
static void tile_span(const Matmul *job, SpanPlace place, PanelSums *sums) {
    AnyPanel panel;
    if (uses_int8(place.product))
        pack_int8(job->kernels, place, &panel.int8);
    else
        pack_floats(job, place, &panel.floats);

    SpanPlace next = next_span(place);
    bool is_last = next.column == 0;
    size_t rows_in_lap = divide_up(PANEL_ROWS, divide_up(job->tokens, LAP_TOKENS));
    size_t row = 0;
    for (size_t first = 0; first < job->tokens; first += LAP_TOKENS, row += rows_in_lap) {
        size_t tokens = MIN(job->tokens - first, LAP_TOKENS);
        prefetch_rows(next, row, MIN(row + rows_in_lap, PANEL_ROWS));
        if (is_last) prefetch_results(place, first, tokens);
        if (place.column == 0) memset(sums + first, 0, padded_for_tiles(tokens) * sizeof *sums);
        multiply_lap(job, place, &panel, first, tokens, sums + first);
        if (is_last) store_results(place, first, tokens, (const PanelSums *)sums + first);
    }
}

void multiply_by_tiles(const Matmul *job, const Product *product, size_t begin, size_t end) {
    alignas(64) PanelSums sums[MAX_TOKENS];
    SpanPlace place = {.product = product, .first_row = begin, .length = MIN(job->width, SPAN)};
    for (; place.first_row < end; place = next_span(place))
        tile_span(job, place, sums);
}
