#include "ops/weight/matmul.h"

enum { STORES_AHEAD = 12 };    /* tokens */
enum { SHORT_PANEL_ROWS = 8 }; /* for one token, where threads then finish closer together */

static bool uses_int8(const Product *product) { return product->weights.type->bits && !product->exact; }
static size_t padded(size_t tokens) { return round_up(tokens, TILE_TOKENS); }
static size_t panel_count(const Matmul *job, const Product *product) {
    return divide_up(product->weights.height, job->panel_rows);
}

size_t matmul_scratch_bytes(size_t width, size_t tokens) {
    size_t for_dots = divide_up(width, CHUNK) * MIN(tokens, FEW_TOKENS) * sizeof(Int8Chunk);
    size_t for_tiles = divide_up(width, SPAN) * padded(tokens) * sizeof(Int8Span);
    return MAX(for_dots, for_tiles);
}

/* ---- Quantizing the activations, as [piece of the row][token] ---- */

static Int8Span *quantized_at(const Matmul *job, size_t token, size_t column) {
    return (Int8Span *)job->quantized + column / SPAN * padded(job->tokens) + token;
}

static void quantize_for_tiles(const Matmul *job, size_t token) {
    const Kernels *kernels = job->kernels;
    const float *x = row_at(job->x, MIN(token, job->tokens - 1)); /* padding repeats the last token */
    for (size_t at = 0; at < job->width; at += SPAN)
        kernels->quantize(x + at, MIN(job->width - at, SPAN), kernels->tile_is_biased, quantized_at(job, token, at));
}

static void quantize_for_dots(const Matmul *job, size_t token) {
    const float *x = row_at(job->x, token);
    Int8Chunk *chunk = (Int8Chunk *)job->quantized + token;
    for (size_t at = 0; at < job->width; at += CHUNK, chunk += job->tokens)
        quantize_chunk(job->kernels, x + at, MIN(job->width - at, CHUNK), chunk);
}

void matmul_prepare(const void *context, size_t begin, size_t end) {
    const Matmul *job = context;
    for (size_t token = begin; token < end; token++) {
        if (job->tiled)
            quantize_for_tiles(job, token);
        else
            quantize_for_dots(job, token);
    }
}

/* ---- Few tokens: each row is read and decoded once ---- */

static DotJob dot_job(const Matmul *job, const Product *product, size_t begin, size_t end) {
    const Matrix *weights = &product->weights;
    return (DotJob){.kernels = job->kernels,
                    .weights = {.type = weights->type,
                                .data = matrix_at(weights, begin, 0),
                                .width = job->width,
                                .height = end - begin},
                    .tokens = job->tokens,
                    .chunks = job->quantized,
                    .x = job->x.data,
                    .x_stride = job->x.stride,
                    .out = product->out.data + begin,
                    .out_stride = product->out.stride};
}

static void dot_rows(const Matmul *job, const Product *product, size_t begin, size_t end) {
    DotJob dots = dot_job(job, product, begin, end);
    job->kernels->dots[product->weights.type->id](&dots);
}

/* Rows that are shorter than a chunk go to the end of one, as their activations did. */
static void dot_narrow_rows(const Matmul *job, const Product *product, size_t begin, size_t end) {
    const Type *type = product->weights.type;
    size_t row_bytes = type_bytes(type, job->width);
    size_t chunk_bytes = type_bytes(type, CHUNK);
    uint8_t chunks[PANEL_ROWS * 2 * CHUNK]; /* no quantized weight takes two bytes */
    memset(chunks, 0, PANEL_ROWS * chunk_bytes);
    for (size_t first = begin; first < end; first += PANEL_ROWS) {
        DotJob dots = dot_job(job, product, first, MIN(first + PANEL_ROWS, end));
        for (size_t r = 0; r < dots.weights.height; r++)
            memcpy(chunks + (r + 1) * chunk_bytes - row_bytes, dots.weights.data + r * row_bytes, row_bytes);
        dots.weights.data = chunks;
        dots.weights.width = CHUNK;
        job->kernels->dots[type->id](&dots);
    }
}

static void dot_expanded_rows(const Matmul *job, const Product *product, size_t begin, size_t end) {
    assert(job->tokens <= FEW_TOKENS);
    alignas(64) float weights[SPAN];
    for (size_t row = begin; row < end; row++) {
        float sums[FEW_TOKENS] = {0};
        for (size_t at = 0; at < job->width; at += SPAN) {
            size_t length = MIN(job->width - at, SPAN);
            expand_weights(job->kernels, product->weights.type, matrix_at(&product->weights, row, at), length, weights);
            for (size_t t = 0; t < job->tokens; t++)
                sums[t] += job->kernels->dot_f32(weights, row_at(job->x, t) + at, length);
        }
        for (size_t t = 0; t < job->tokens; t++)
            row_at(product->out, t)[row] = sums[t];
    }
}

/* ---- Many tokens: a panel is unpacked once, and meets every token while it is in the cache ---- */

/* One span of a panel's row. Past the matrix's end, the last row stands in. Asks for the next span ahead of time. */
static const uint8_t *panel_row(const Matrix *weights, size_t row, size_t at) {
    const uint8_t *blocks = matrix_at(weights, MIN(row, weights->height - 1), at);
    size_t bytes = type_bytes(weights->type, SPAN);
    for (size_t ahead = bytes; ahead < 2 * bytes; ahead += CACHE_LINE)
        __builtin_prefetch(blocks + ahead, 0, 2);
    return blocks;
}

static void tile_span_int8(const Matmul *job, const Matrix *weights, size_t first, size_t at, PanelSums *sums) {
    const Type *type = weights->type;
    size_t length = MIN(job->width - at, SPAN);
    Unpacked rows[PANEL_ROWS];
    for (size_t r = 0; r < PANEL_ROWS; r++)
        job->kernels->unpack[type->id](panel_row(weights, first + r, at), length, &rows[r]);
    job->kernels->tile(type, rows, length, quantized_at(job, 0, at), padded(job->tokens), sums);
}

static void tile_span_f32(const Matmul *job, const Matrix *weights, size_t first, size_t at, PanelSums *sums) {
    size_t length = MIN(job->width - at, SPAN);
    alignas(64) float rows[PANEL_ROWS * SPAN];
    for (size_t r = 0; r < PANEL_ROWS; r++)
        expand_weights(job->kernels, weights->type, panel_row(weights, first + r, at), length, rows + r * SPAN);
    job->kernels->tile_f32(rows, length, job->x.data + at, job->x.stride, job->tokens, sums);
}

/* Each token's row is in another page, where the hardware fetches nothing ahead. A copy of a known size is inlined. */
static void store_sums(Rows out, size_t first, size_t count, const PanelSums *sums, size_t tokens) {
    for (size_t t = 0; t < tokens; t++) {
        float *to = row_at(out, t) + first;
        for (size_t at = 0; at < PANEL_ROWS; at += CACHE_LINE / sizeof *to)
            __builtin_prefetch(to + STORES_AHEAD * out.stride + at, 1);
        if (count == PANEL_ROWS)
            memcpy(to, sums[t], sizeof *sums);
        else
            memcpy(to, sums[t], count * sizeof *to);
    }
}

/* Adds one span of the panel that starts at row `first` to its sums. */
typedef void TileSpan(const Matmul *job, const Matrix *weights, size_t first, size_t at, PanelSums *sums);

static void tile_rows(const Matmul *job, const Product *product, size_t begin, size_t end) {
    alignas(64) PanelSums sums[MAX_TOKENS];
    for (size_t first = begin; first < end; first += PANEL_ROWS) {
        memset(sums, 0, padded(job->tokens) * sizeof *sums);
        for (size_t at = 0; at < job->width; at += SPAN) {
            TileSpan *tile_span = uses_int8(product) ? tile_span_int8 : tile_span_f32;
            tile_span(job, &product->weights, first, at, sums);
        }
        store_sums(product->out, first, MIN(end - first, PANEL_ROWS), (const PanelSums *)sums, job->tokens);
    }
}

/* ---- Sharing the work ---- */

/* Computes rows `begin` to `end` - 1 of a product, for every token. */
typedef void RowsKernel(const Matmul *job, const Product *product, size_t begin, size_t end);

static RowsKernel *kernel_for(const Matmul *job, const Product *product) {
    if (job->tiled) return tile_rows;
    const Type *type = product->weights.type;
    if (uses_int8(product)) return job->width < CHUNK ? dot_narrow_rows : dot_rows;
    if (!type->bits && job->kernels->dots[type->id]) return dot_rows;
    return dot_expanded_rows;
}

/* The panels of all the products are numbered through. */
void matmul_multiply(const void *context, size_t begin, size_t end) {
    const Matmul *job = context;
    size_t start = 0;
    for (const Product *product = job->products; product < job->products + job->count; product++) {
        size_t from = MAX(begin, start);
        size_t to = MIN(end, start + panel_count(job, product));
        if (from < to) {
            size_t first = (from - start) * job->panel_rows;
            size_t last = MIN((to - start) * job->panel_rows, product->weights.height);
            RowsKernel *kernel = kernel_for(job, product);
            kernel(job, product, first, last);
        }
        start += panel_count(job, product);
    }
}

Matmul matmul_plan(const Kernels *kernels, const Product *products, size_t count, Rows x, size_t tokens,
                   void *scratch) {
    assert(count > 0 && tokens > 0 && tokens <= MAX_TOKENS);
    Matmul job = {.panel_rows = tokens == 1 ? SHORT_PANEL_ROWS : PANEL_ROWS,
                  .kernels = kernels,
                  .products = products,
                  .count = count,
                  .width = products->weights.width,
                  .tokens = tokens,
                  .x = x,
                  .tiled = tokens > FEW_TOKENS,
                  .quantized = scratch};
    for (size_t i = 0; i < count; i++) {
        assert(products[i].weights.width == job.width);
        job.panels += panel_count(&job, &products[i]);
        if (uses_int8(&products[i])) job.rows_to_prepare = job.tiled ? padded(tokens) : tokens;
    }
    return job;
}
