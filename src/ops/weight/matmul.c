/* Planning a matmul, and numbering its items. */
#include "ops/weight/matmul_paths.h"

enum { SHORT_PANEL_ROWS = 8 }; /* for one token, where threads then finish closer together */

static size_t panel_count(const Matmul *job, const Product *product) {
    return divide_up(product->weights.height, job->panel_rows);
}

static size_t span_count(size_t width, size_t tokens) { return divide_up(width, SPAN) * padded_for_tiles(tokens); }

_Static_assert(SPAN / CHUNK * sizeof(Int8Chunk) <= sizeof(Int8Span), "dots need no more than tiles");

size_t matmul_scratch_bytes(size_t width, size_t tokens, bool has_floats) {
    return span_count(width, tokens) * (sizeof(Int8Span) + (has_floats ? sizeof(FloatSpan) : 0));
}

/* The activations are never coarser than llama.cpp makes them for any of the products. */
static bool takes_wide_scales(const Product *product) { return product->weights.type->block_weights == CHUNK; }
static bool takes_bf16(const Product *product) {
    return product->weights.type->id == TYPE_BF16 && !product->exact && product->weights.width % 2 == 0;
}

static void choose_activations(Matmul *job, void *scratch) {
    bool all_take_bf16 = true;
    job->form = job->kernels->tile_form;
    for (const Product *product = job->products; product < job->products + job->count; product++) {
        if (uses_int8(product)) {
            job->quantized = scratch;
            job->form.wide &= takes_wide_scales(product);
        } else if (job->tiled) {
            job->floats = (FloatSpan *)((Int8Span *)scratch + span_count(job->width, job->tokens));
            all_take_bf16 &= takes_bf16(product);
        }
    }
    job->in_bf16 = job->floats && all_take_bf16 && job->kernels->tile_bf16;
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
                  .tiled = tokens > FEW_TOKENS};
    choose_activations(&job, scratch);
    if (job.tiled)
        job.rows_to_prepare = padded_for_tiles(tokens);
    else if (job.quantized)
        job.rows_to_prepare = tokens;
    for (size_t i = 0; i < count; i++) {
        assert(products[i].weights.width == job.width);
        job.panels += panel_count(&job, &products[i]);
    }
    return job;
}

void matmul_prepare(const void *context, size_t begin, size_t end) {
    const Matmul *job = context;
    for (size_t token = begin; token < end; token++) {
        if (job->tiled)
            prepare_for_tiles(job, token);
        else
            prepare_for_dots(job, token, 0, job->width);
    }
}

void matmul_prepare_columns(const Matmul *job, size_t begin, size_t end) {
    assert(job->tokens == 1);
    if (job->quantized) prepare_for_dots(job, 0, begin, end);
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
            if (job->tiled)
                multiply_by_tiles(job, product, first, last);
            else
                multiply_by_dots(job, product, first, last);
        }
        start += panel_count(job, product);
    }
}
