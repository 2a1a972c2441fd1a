#include "runtime/vision.h"

#include <math.h>

#include "base/options.h"
#include "kernels/finite.h"
#include "runtime/backend.h"
#include "source/page.h"

/* ---- Starting ---- */

bool vision_build(Vision *vision, const ModelFile *file, Error *err) {
    vision->graph = encoder_build(file, &vision->encoder, NULL, err);
    return vision->graph != NULL;
}

/* Callers pass a context's options, and the others are about its model and its cache. */
static Options options_for_encoder(const Options *all) {
    return (Options){.size = sizeof(Options),
                     .weights = all->weights,
                     .exact = all->exact,
                     .no_fusion = all->no_fusion,
                     .zero_point = all->zero_point,
                     .threads = all->threads,
                     .device = all->device,
                     .cpu = all->cpu,
                     .user = all->user,
                     .dump_after = all->dump_after,
                     .dump = all->dump};
}

bool vision_convert(Vision *vision, const decant_options *options, Error *err) {
    Options own = options_for_encoder(options);
    vision->is_paged = takes_our_attention(&own);
    vision->uses_f16 = !runs_on_cpu(&own) && !own.exact;
    if (vision->is_paged && !source_page_encoder(vision->graph, own.exact, err)) return false;
    Target target = {.options = &own, .form = DECANT_FORM_STATELESS, .is_paged = vision->is_paged};
    return compiled_convert(&vision->compiled, vision->graph, target, err);
}

bool vision_compile(Vision *vision, const decant_options *options, Error *err) {
    Options own = options_for_encoder(options);
    return compiled_compile(&vision->compiled, &own, false, err);
}

void vision_free(Vision *vision) {
    compiled_free(&vision->compiled);
    decant_graph_destroy(vision->graph);
    patches_free(&vision->patches);
    free(vision->window_mask.at);
}

/* ---- Inputs ---- */

static void bind_rows(const Vision *vision, const char *name, float *rows, size_t width, Error *err) {
    const size_t dims[] = {1, 1, vision->patches.rows.count, width};
    if (!failed(err))
        compiled_bind_input(&vision->compiled, compiled_input(&vision->compiled, name), COUNT(dims), dims, rows, err);
}

static void bind_list(const Vision *vision, const char *name, int32_t *list, size_t count, Error *err) {
    if (!failed(err)) compiled_bind_list(&vision->compiled, compiled_input(&vision->compiled, name), list, count, err);
}

static void bind_segments(Vision *vision, Error *err) {
    const Integers *windows = &vision->patches.window_begins;
    vision->slice_begins[1] = (int32_t)vision->patches.rows.count;
    bind_list(vision, TOKEN_BEGINS_INPUT, vision->slice_begins, COUNT(vision->slice_begins), err);
    bind_list(vision, WINDOWS_INPUT SEGMENTS_SUFFIX, windows->at, windows->count, err);
}

static void bind_window_mask(Vision *vision, Error *err) {
    if (!compiled_input(&vision->compiled, WINDOWS_INPUT)) return;
    size_t count = vision->patches.rows.count;
    if (!vec_reserve(&vision->window_mask, count * count, err)) return;
    const int32_t *window = vision->patches.window_begins.at;
    float *bias = vision->window_mask.at;
    for (int32_t query = 0; query < (int32_t)count; query++) {
        if (query == window[1]) window++;
        for (int32_t key = 0; key < (int32_t)count; key++)
            *bias++ = key >= window[0] && key < window[1] ? 0 : -INFINITY;
    }
    bind_rows(vision, WINDOWS_INPUT, vision->window_mask.at, count, err);
}

static bool bind_inputs(Vision *vision, Error *err) {
    const Encoder *encoder = &vision->encoder;
    const Patches *patches = &vision->patches;
    const size_t by_token[] = {1, patches->tokens.count, patches_in_token(encoder), patch_floats(encoder)};
    const BridgeInput *pixels = compiled_input(&vision->compiled, PIXELS_INPUT);
    compiled_bind_input(&vision->compiled, pixels, COUNT(by_token), by_token, patches->pixels.at, err);
    bind_rows(vision, RESIZED_TABLE_INPUT, patches->resized_table.at, (size_t)encoder->width, err);
    bind_list(vision, COLUMNS_INPUT, patches->columns.at, patches->columns.count, err);
    bind_list(vision, ROWS_INPUT, patches->rows.at, patches->rows.count, err);
    bind_list(vision, PLACES_INPUT, patches->places.at, patches->places.count, err);
    if (vision->is_paged)
        bind_segments(vision, err);
    else
        bind_window_mask(vision, err);
    return !failed(err);
}

/* ---- Results ---- */

size_t vision_width(const Vision *vision) {
    return vision->encoder.model_width * (1 + vision->encoder.deepstack_count);
}

/* The tokens from the start of one row of the grid to the next. */
static size_t row_length(const Encoder *encoder, Extent grid) { return grid.width + (encoder->row_break ? 1 : 0); }

size_t vision_token_count(const Vision *vision, const Slice *slice) {
    Extent grid = token_grid(&vision->encoder, slice);
    return (grid.height - 1) * row_length(&vision->encoder, grid) + grid.width;
}

static float *token_at(const Vision *vision, float *embeddings, GridPlace place) {
    size_t index = place.row * row_length(&vision->encoder, vision->patches.grid) + place.column;
    return embeddings + index * vision_width(vision);
}

static bool take_output(const Vision *vision, size_t output, float *embeddings, Error *err) {
    const Patches *patches = &vision->patches;
    size_t width = vision->encoder.model_width;
    OutputName name = encoder_output_name(output);
    const float *rows = compiled_output(&vision->compiled, name.text, patches->tokens.count * width, err);
    if (!rows) return false;
    for (size_t i = 0; i < patches->tokens.count; i++) {
        float *token = token_at(vision, embeddings, patches->tokens.at[i]);
        memcpy(token + output * width, rows + i * width, width * sizeof *rows);
    }
    return true;
}

static void write_row_breaks(const Vision *vision, float *embeddings) {
    const FileTensor *row_break = vision->encoder.row_break;
    Extent grid = vision->patches.grid;
    for (size_t row = 0; row + 1 < grid.height; row++) {
        float *token = token_at(vision, embeddings, (GridPlace){.column = grid.width, .row = row});
        expand_weights(&vision->compiled.serialized.kernels, row_break->type, row_break->data,
                       vision->encoder.model_width, token);
    }
}

bool vision_encode(Vision *vision, const Slicing *slicing, const Slice *slice, float *embeddings, Error *err) {
    const Encoder *encoder = &vision->encoder;
    if (!patches_cut(&vision->patches, encoder, slicing, slice, &vision->compiled.serialized.kernels, err))
        return false;
    if (!bind_inputs(vision, err)) return false;
    if (!compiled_run(&vision->compiled, err)) return false;
    for (size_t output = 0; output <= encoder->deepstack_count; output++) {
        if (!take_output(vision, output, embeddings, err)) return false;
    }
    if (encoder->row_break) write_row_breaks(vision, embeddings);
    if (all_finite(embeddings, vision_token_count(vision, slice) * vision_width(vision))) return true;
    return fail_values_not_finite(vision->uses_f16, "the image's embeddings", err);
}
