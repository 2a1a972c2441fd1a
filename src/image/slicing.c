#include "image/slicing.h"

#include "image/sizes.h"

/* ---- Pictures ---- */

static Extent size_of_tiles(Extent grid, const SlicingRule *rule) {
    return (Extent){.width = grid.width * rule->tile_side, .height = grid.height * rule->tile_side};
}

static Extent one_tile(const SlicingRule *rule) { return size_of_tiles((Extent){.width = 1, .height = 1}, rule); }

static bool resize(Picture *resized, const Picture *source, Extent size, const SlicingRule *rule, Error *err) {
    if (rule->keeps_aspect) return picture_letterbox(resized, source, size, rule->filter, err);
    return picture_stretch(resized, source, size, rule->filter, err);
}

static bool resize_to_tiles(Picture *tiled, const Picture *source, Extent grid, const SlicingRule *rule, Error *err) {
    if (grid.width * grid.height > MOST_TILES)
        return fail(err, DECANT_BAD_INPUT, "the image would take %zu tiles, past the limit of %d; shrink it",
                    grid.width * grid.height, MOST_TILES);
    return resize(tiled, source, size_of_tiles(grid, rule), rule, err);
}

static bool tile_by_edge(Slicing *slicing, const Picture *picture, const SlicingRule *rule, Error *err) {
    Picture scaled;
    if (!resize(&scaled, picture, size_scaled_to_edge(picture->size, rule), rule, err)) return false;
    Extent grid = {.width = divide_up(scaled.size.width, rule->tile_side),
                   .height = divide_up(scaled.size.height, rule->tile_side)};
    bool is_tiled = resize_to_tiles(&slicing->tiled, &scaled, grid, rule, err);
    picture_free(&scaled);
    if (!is_tiled) return false;
    return resize(&slicing->whole, &slicing->tiled, one_tile(rule), rule, err);
}

static bool tile_by_size(Slicing *slicing, const Picture *picture, const SlicingRule *rule, Error *err) {
    if (!resize_to_tiles(&slicing->tiled, picture, grid_by_size(picture->size, rule), rule, err)) return false;
    return picture_stretch(&slicing->whole, picture, one_tile(rule), rule->filter, err);
}

static bool tile_by_aspect(Slicing *slicing, const Picture *picture, const SlicingRule *rule, Error *err) {
    if (!resize(&slicing->whole, picture, size_by_area(picture->size, rule), rule, err)) return false;
    Extent grid = grid_by_aspect(picture->size, rule);
    if (!grid.width) return true;
    return resize_to_tiles(&slicing->tiled, picture, grid, rule, err);
}

static bool make_pictures(Slicing *slicing, const Picture *picture, const SlicingRule *rule, Error *err) {
    switch (rule->layout) {
    case LAYOUT_SQUARE: return resize(&slicing->whole, picture, one_tile(rule), rule, err);
    case LAYOUT_BY_AREA: return resize(&slicing->whole, picture, size_by_area(picture->size, rule), rule, err);
    case LAYOUT_BY_EDGE: return resize(&slicing->whole, picture, size_by_edge(picture->size, rule), rule, err);
    case LAYOUT_TILES_BY_EDGE: return tile_by_edge(slicing, picture, rule, err);
    case LAYOUT_TILES_BY_SIZE: return tile_by_size(slicing, picture, rule, err);
    case LAYOUT_TILES_BY_ASPECT: return tile_by_aspect(slicing, picture, rule, err);
    }
    return false;
}

/* ---- Slices ---- */

static const char *or_empty(const char *marker) { return marker ? marker : ""; }

static bool add_slice(Slicing *slicing, const Picture *picture, Window window, const char *text_before, Error *err) {
    Slice slice = {.text_before = text_before,
                   .size = window.size,
                   .rgb = picture->rgb + (window.top * picture->size.width + window.left) * RGB,
                   .stride = picture->size.width * RGB};
    return vec_push(&slicing->slices, slice, err);
}

static const char *text_before_tile(size_t row, size_t column, const SliceMarkers *markers, Arena *texts, Error *err) {
    const char *lead = NULL;
    if (column == 0) lead = row == 0 ? markers->start : markers->between_rows;
    return arena_format(texts, err, "%s%s%zu_col_%zu%s", or_empty(lead), markers->tile_row, row + 1, column + 1,
                        markers->tile_end);
}

static bool add_tiles(Slicing *slicing, const SlicingRule *rule, Error *err) {
    size_t side = rule->tile_side;
    for (size_t row = 0; row < slicing->tiled.size.height / side; row++) {
        for (size_t column = 0; column < slicing->tiled.size.width / side; column++) {
            Window tile = {.left = column * side, .top = row * side, .size = one_tile(rule)};
            const char *text = text_before_tile(row, column, &rule->markers, &slicing->texts, err);
            if (!add_slice(slicing, &slicing->tiled, tile, text, err)) return false;
        }
    }
    return !failed(err);
}

bool slicing_create(Slicing *slicing, const Picture *picture, const SlicingRule *rule, Error *err) {
    for (size_t channel = 0; channel < RGB; channel++)
        for (size_t level = 0; level <= UINT8_MAX; level++)
            slicing->levels[channel][level] = ((float)level / 255 - rule->mean[channel]) / rule->deviation[channel];
    slicing->text_after = or_empty(rule->markers.end);

    if (!make_pictures(slicing, picture, rule, err)) return false;
    bool has_tiles = slicing->tiled.rgb;
    if (has_tiles && !add_tiles(slicing, rule, err)) return false;
    const char *marker = has_tiles ? rule->markers.overview : rule->markers.start;
    return add_slice(slicing, &slicing->whole, (Window){.size = slicing->whole.size}, or_empty(marker), err);
}

void slicing_free(Slicing *slicing) {
    free(slicing->slices.at);
    picture_free(&slicing->tiled);
    picture_free(&slicing->whole);
    arena_free(&slicing->texts);
}

void slicing_read(const Slicing *slicing, const Slice *slice, Window window, float *planes) {
    assert(window.left + window.size.width <= slice->size.width);
    assert(window.top + window.size.height <= slice->size.height);
    for (size_t channel = 0; channel < RGB; channel++) {
        for (size_t y = 0; y < window.size.height; y++) {
            const uint8_t *row = slice->rgb + (window.top + y) * slice->stride + window.left * RGB;
            for (size_t x = 0; x < window.size.width; x++)
                *planes++ = slicing->levels[channel][row[x * RGB + channel]];
        }
    }
}
