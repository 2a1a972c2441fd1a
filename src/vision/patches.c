#include "vision/patches.h"

#include "source/resize_taps.h"

/* ---- The order ---- */

static void list_window(Patches *patches, GridPlace corner, size_t side, Error *err) {
    for (size_t row = corner.row; row < MIN(corner.row + side, patches->grid.height); row++) {
        for (size_t column = corner.column; column < MIN(corner.column + side, patches->grid.width); column++)
            (void)vec_push(&patches->tokens, ((GridPlace){.column = column, .row = row}), err);
    }
}

static void list_tokens(Patches *patches, const Encoder *encoder, Error *err) {
    Extent grid = patches->grid;
    size_t side = encoder->window_period ? encoder->window_side : MAX(grid.width, grid.height);
    patches->tokens.count = 0;
    patches->window_begins.count = 0;
    (void)vec_push(&patches->window_begins, 0, err);
    for (size_t row = 0; row < grid.height; row += side) {
        for (size_t column = 0; column < grid.width; column += side) {
            list_window(patches, (GridPlace){.column = column, .row = row}, side, err);
            (void)vec_push(&patches->window_begins, (int32_t)(patches->tokens.count * patches_in_token(encoder)), err);
        }
    }
}

static void list_patches(Patches *patches, const Encoder *encoder, Error *err) {
    size_t merge = encoder->slicing.merge;
    patches->columns.count = 0;
    patches->rows.count = 0;
    patches->places.count = 0;
    for (const GridPlace *token = patches->tokens.at; token < vec_end(&patches->tokens); token++) {
        for (size_t i = 0; i < patches_in_token(encoder); i++) {
            size_t column = token->column * merge + i % merge;
            size_t row = token->row * merge + i / merge;
            (void)vec_push(&patches->columns, (int32_t)column, err);
            (void)vec_push(&patches->rows, (int32_t)row, err);
            (void)vec_push(&patches->places, (int32_t)(row * encoder->table_side + column), err);
        }
    }
}

/* ---- The values ---- */

static bool make_room(Reals *values, size_t count, Error *err) {
    values->count = 0;
    if (!vec_reserve(values, count, err)) return false;
    values->count = count;
    return true;
}

static bool read_pixels(Patches *patches, const Encoder *encoder, const Slicing *slicing, const Slice *slice,
                        Error *err) {
    size_t side = encoder->slicing.patch;
    if (!make_room(&patches->pixels, patches->rows.count * patch_floats(encoder), err)) return false;
    for (size_t i = 0; i < patches->rows.count; i++) {
        Window patch = {.left = (size_t)patches->columns.at[i] * side,
                        .top = (size_t)patches->rows.at[i] * side,
                        .size = {.width = side, .height = side}};
        slicing_read(slicing, slice, patch, patches->pixels.at + i * patch_floats(encoder));
    }
    return true;
}

/* The rows of the table that one patch draws on along an axis. */
typedef struct {
    ResizeAxis axis;
    size_t count;
    int32_t *indices;
    float *weights;
} TableTaps;

static TableTaps taps_create(const Encoder *encoder, size_t tokens, Arena *arena, Error *err) {
    bool is_aligned = encoder->kind->table == TABLE_WITH_ALIGNED_CORNERS;
    int32_t mode = DECANT_RESIZE_BILINEAR | (is_aligned ? DECANT_RESIZE_ALIGN_CORNERS : DECANT_RESIZE_ANTIALIAS);
    TableTaps taps = {.axis =
                          resize_axis(mode, (int64_t)encoder->table_side, (int64_t)(tokens * encoder->slicing.merge))};
    taps.count = (size_t)resize_tap_count(&taps.axis);
    taps.indices = arena_array(arena, taps.count, sizeof *taps.indices, err);
    taps.weights = arena_array(arena, taps.count, sizeof *taps.weights, err);
    return taps;
}

/* `scratch` has room for a row of the table. */
static void interpolate_position(const Encoder *encoder, const Kernels *kernels, const TableTaps *across,
                                 const TableTaps *down, float *scratch, float *out) {
    const FileTensor *table = encoder->position_table;
    size_t width = (size_t)encoder->width;
    memset(out, 0, width * sizeof *out);
    for (size_t y = 0; y < down->count; y++) {
        for (size_t x = 0; x < across->count; x++) {
            size_t place = (size_t)down->indices[y] * encoder->table_side + (size_t)across->indices[x];
            expand_weights(kernels, table->type, table->data + place * type_bytes(table->type, width), width, scratch);
            kernels->rows.with_number[ARITHMETIC_MUL](scratch, down->weights[y] * across->weights[x], width, scratch);
            kernels->rows.with_row[ARITHMETIC_ADD](out, scratch, width, out);
        }
    }
}

static bool resize_table(Patches *patches, const Encoder *encoder, const Kernels *kernels, Error *err) {
    size_t width = (size_t)encoder->width;
    Arena arena = {0};
    TableTaps across = taps_create(encoder, patches->grid.width, &arena, err);
    TableTaps down = taps_create(encoder, patches->grid.height, &arena, err);
    float *scratch = arena_array(&arena, width, sizeof *scratch, err);
    make_room(&patches->resized_table, patches->rows.count * width, err);
    for (size_t i = 0; i < patches->rows.count && !failed(err); i++) {
        resize_taps(&across.axis, patches->columns.at[i], across.indices, across.weights);
        resize_taps(&down.axis, patches->rows.at[i], down.indices, down.weights);
        interpolate_position(encoder, kernels, &across, &down, scratch, patches->resized_table.at + i * width);
    }
    arena_free(&arena);
    return !failed(err);
}

/* ---- The whole ---- */

static bool check_fits_table(const Encoder *encoder, Extent grid, Error *err) {
    size_t side = MAX(grid.width, grid.height) * encoder->slicing.merge;
    if (encoder->kind->table == TABLE_NONE || resizes_table(encoder) || side <= encoder->table_side) return true;
    return fail(err, DECANT_BAD_INPUT,
                "the image is %zu patches long, and the projector has positions for %zu; crop it nearer to a square",
                side, encoder->table_side);
}

bool patches_cut(Patches *patches, const Encoder *encoder, const Slicing *slicing, const Slice *slice,
                 const Kernels *kernels, Error *err) {
    patches->grid = token_grid(encoder, slice);
    assert(patches->grid.width && patches->grid.height);
    if (!check_fits_table(encoder, patches->grid, err)) return false;
    list_tokens(patches, encoder, err);
    list_patches(patches, encoder, err);
    if (failed(err) || !read_pixels(patches, encoder, slicing, slice, err)) return false;
    if (!resizes_table(encoder)) return true;
    return resize_table(patches, encoder, kernels, err);
}

void patches_free(Patches *patches) {
    free(patches->tokens.at);
    free(patches->window_begins.at);
    free(patches->columns.at);
    free(patches->rows.at);
    free(patches->places.at);
    free(patches->pixels.at);
    free(patches->resized_table.at);
}
